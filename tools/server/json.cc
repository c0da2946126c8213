#include "tools/server/json.h"

#include <algorithm>

#include "tools/server/message.h"
#include "weft/core/text/escaping.h"
#include "weft/core/text/wording.h"

namespace weft::server {
namespace {

constexpr int kMostJsonDepth = 32;
/// That is more than the longest contexts take, and is still tokenised quickly.
constexpr size_t kMostStringBytes = 1 << 20;

void require_modest(std::string_view text) {
  int depth = 0;
  int64_t values = 1;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      at += letter == '\\' ? 1 : 0;
      continue;
    }
    const bool opens = letter == '[' || letter == '{';
    depth += opens ? 1 : letter == ']' || letter == '}' ? -1 : 0;
    values += opens || letter == ',' ? 1 : 0;
    if (depth > kMostJsonDepth)
      throw Refusal(400, "the JSON nests more than ", kMostJsonDepth, " deep");
    if (values > kMostJsonValues)
      throw Refusal(413, "the JSON has more than ", text::grouped(kMostJsonValues), " values");
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  require_modest(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // It starts with a code, and may end with much of the text.
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    throw FormatError("the body is not JSON: ",
                      message.substr(0, std::min<size_t>(message.find("; last read"), 200)));
  }
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Members::Members(const Json& object, std::string_view title) : object_(object) {
  if (!object.is_object())
    throw InvalidArgument(title, " must be a JSON object, not ", text::shortened(to_text(object)));
}

const Json* Members::find(std::string_view key) const {
  const auto found = object_.find(key);
  return found == object_.end() || found->is_null() ? nullptr : &*found;
}

const Json& Members::at(std::string_view key) const {
  if (const Json* const found = find(key)) return *found;
  throw InvalidArgument("'", key, "' is missing");
}

const Json& Members::list(std::string_view key) const {
  if (!at(key).is_array()) throw InvalidArgument("'", key, "' must be a list");
  return at(key);
}

Members Members::part(std::string_view key) const {
  static const Json empty = Json::object();
  return {find(key) == nullptr ? empty : at(key), join_text("'", key, "'")};
}

template <typename T>
T Members::as(const Json& value, std::string_view key) {
  const bool is_whole =
      value.is_number_unsigned() ? value.get<uint64_t>() <= INT64_MAX : value.is_number_integer();
  const auto [fits, kind] = std::same_as<T, bool> ? std::pair(value.is_boolean(), +"true or false")
                            : std::same_as<T, int64_t> ? std::pair(is_whole, +"a whole number")
                            : std::same_as<T, double>  ? std::pair(value.is_number(), +"a number")
                                                       : std::pair(value.is_string(), +"a text");
  if (!fits)
    throw InvalidArgument("'", key, "' holds ", text::shortened(to_text(value)),
                          " in the place of ", kind);
  if (value.is_string() && value.get_ref<const std::string&>().size() > kMostStringBytes)
    throw Refusal(413, "'", key, "' holds a text of more than 1 MiB");
  return value.get<T>();
}

template bool Members::as(const Json&, std::string_view);
template int64_t Members::as(const Json&, std::string_view);
template double Members::as(const Json&, std::string_view);
template std::string Members::as(const Json&, std::string_view);

}  // namespace weft::server
