#include "weft/serialization/io/json_fields.h"

#include "weft/core/text/escaping.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/io/input.h"
#include "weft/serialization/io/json_survey.h"

namespace weft::internal {
namespace {

void require_settings_size(int64_t bytes) {
  if (bytes > kMostSettingsBytes)
    throw FormatError("it is larger than the limit of ", kMostSettingsBytes >> 20, " MiB");
}

}  // namespace

std::string read_settings_file(const std::filesystem::path& path) {
  return about_file(path, [&] {
    InputFile file(path);
    if (file.kind() == FileKind::GitLfsPointer) throw FormatError("it is ", file.kind());
    require_settings_size(file.size());
    std::string text = file.read_text(file.size(), "the text");
    if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
    if (const size_t valid = utf8_prefix(text); valid < text.size())
      throw FormatError("it is not UTF-8 at byte ", valid);
    return text;
  });
}

nlohmann::json parse_json(std::string_view text) {
  constexpr size_t kMostDepth = 32;
  require_settings_size(std::ssize(text));
  survey_json(text, kMostDepth);
  return nlohmann::json::parse(text);
}

nlohmann::json read_json_if_any(const std::filesystem::path& path, bool is_list) {
  nlohmann::json none = is_list ? nlohmann::json::array() : nlohmann::json::object();
  if (std::error_code ignored;
      !std::filesystem::exists(std::filesystem::symlink_status(path, ignored)))
    return none;
  const std::string text = read_settings_file(path);
  return about_file(path, [&] {
    nlohmann::json found = parse_json(text);
    if (found.type() != none.type()) throw FormatError("it must hold a JSON ", none.type_name());
    return found;
  });
}

JsonFields::JsonFields(const nlohmann::json& object, std::string_view name) : object_(&object) {
  if (!object.is_object()) throw FormatError("'", name, "' must be a JSON object");
}

bool JsonFields::has(std::string_view key) const {
  const auto found = object_->find(key);
  return found != object_->end() && !found->is_null();
}

const nlohmann::json& JsonFields::at(std::string_view key) const {
  if (!has(key)) throw FormatError("'", key, "' is missing");
  return *object_->find(key);
}

int64_t JsonFields::count(std::string_view key, int64_t most) const {
  const auto number = get<int64_t>(key);
  if (number < 1 || number > most)
    throw FormatError("'", key, "' is ", number, ", but must lie in 1..", most);
  return number;
}

std::vector<JsonFields> JsonFields::parts(std::string_view key) const {
  std::vector<JsonFields> all;
  if (!has(key)) return all;
  if (!at(key).is_array()) throw FormatError("'", key, "' must be a list");
  for (const nlohmann::json& element : at(key))
    all.emplace_back(element, join_text(key, '[', all.size(), ']'));
  return all;
}

void JsonFields::require_usual(std::string_view key, std::string_view usual) const {
  if (has(key) && at(key) != nlohmann::json::parse(usual)) refuse(key);
}

void JsonFields::refuse(std::string_view key) const {
  throw Unsupported("'", key, "' is ", text::shortened(at(key).dump()),
                    ", which weft does not implement");
}

}  // namespace weft::internal
