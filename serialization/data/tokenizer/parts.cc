#include "weft/serialization/data/tokenizer/parts.h"

#include <algorithm>
#include <array>

#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tokenizer.h"

namespace weft::internal {
namespace {

constexpr bool stands_for_itself(int byte) {
  return (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
}

/// The other bytes take the characters from U+0100 on.
constexpr auto kByteLetters = [] {
  std::array<int32_t, 256> letters{};
  for (int byte = 0, next = 0x100; byte < 256; ++byte)
    letters[byte] = stands_for_itself(byte) ? byte : next++;
  return letters;
}();

}  // namespace

void read_vocabulary(const JsonFields& model, TokenTable& vocabulary) {
  for (const auto& entry : model.part("vocab").json().items())
    vocabulary.add(entry.key(), json_as<int64_t>(entry.value(), "vocab"));
}

std::vector<JsonFields> read_sequence(const JsonFields& fields, std::string_view key) {
  constexpr size_t kMostSteps = 32;
  std::vector<JsonFields> steps;
  for (const JsonFields& step : fields.parts(key)) {
    const std::vector<JsonFields> own =
        step.text("type") == "Sequence" ? read_sequence(step, key) : std::vector{step};
    steps.insert(steps.end(), own.begin(), own.end());
    if (steps.size() > kMostSteps)
      throw FormatError("'", key, "' has more than the limit of ", kMostSteps, " steps");
  }
  return steps;
}

Pattern read_pattern(const JsonFields& fields) {
  const JsonFields pattern = fields.part("pattern");
  return pattern.has("String") ? Pattern(pattern.text("String"), true)
                               : Pattern(pattern.text("Regex"));
}

void require_modest_growth(size_t bytes) {
  if (bytes > kMostTextBytes * 16)
    throw InvalidArgument("the tokenizer makes the text longer than the limit of ",
                          kMostTextBytes * 16, " bytes");
}

Normalizer make_replacement(const JsonFields& fields) {
  return [pattern = read_pattern(fields), content = fields.text("content")](std::string_view text) {
    std::string result;
    pattern.cut(text, [&](std::string_view part, bool is_match) {
      require_modest_growth((result += is_match ? content : part).size());
    });
    return result;
  };
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size()))
    result.append(text.substr(0, at)).append(to);
  return result.append(text);
}

std::string read_mark(const JsonFields& fields, std::string_view key) {
  std::string mark = fields.text(key);
  if (mark.empty() || first_character(mark).bytes != mark.size())
    throw FormatError("'", key, "' must be one character");
  return mark;
}

std::string read_prepend_scheme(const JsonFields& fields) {
  std::string scheme =
      fields.get("add_prefix_space", true) ? fields.text("prepend_scheme", "always") : "never";
  if (scheme != "always" && scheme != "first" && scheme != "never") fields.refuse("prepend_scheme");
  return scheme;
}

std::string as_byte_letters(std::string_view bytes) {
  require_modest_growth(2 * bytes.size());
  std::string letters;
  for (const char byte : bytes) append_character(letters, kByteLetters[static_cast<uint8_t>(byte)]);
  return letters;
}

std::string from_byte_letters(std::string_view letters) {
  std::string bytes;
  bool are_all_bytes = true;
  for_each_character(letters, [&](int32_t code, std::string_view) {
    const int64_t byte = std::ranges::find(kByteLetters, code) - kByteLetters.begin();
    are_all_bytes &= byte < 256;
    bytes += static_cast<char>(byte);
  });
  return are_all_bytes ? bytes : std::string(letters);
}

}  // namespace weft::internal
