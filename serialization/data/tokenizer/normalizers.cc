#include <algorithm>

#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tokenizer/old_unicode.h"
#include "weft/serialization/data/tokenizer/parts.h"

namespace weft::internal {
namespace {

/// What `change(code, its bytes, result)` appends for each character.
template <typename Change>
std::string rewritten(std::string_view text, const Change& change) {
  std::string result;
  result.reserve(text.size());
  for_each_character(text,
                     [&](int32_t code, std::string_view bytes) { change(code, bytes, result); });
  return result;
}

bool is_chinese(int32_t code) {
  constexpr std::pair<int32_t, int32_t> kBlocks[] = {
      {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
      {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
  return code >= 0x3400 && std::ranges::any_of(kBlocks, [&](auto block) {
           return code >= block.first && code <= block.second;
         });
}

bool is_invisible(int32_t code) {
  if (code < 0x80)
    return (code < ' ' && code != '\t' && code != '\n' && code != '\r') || code == 0x7F;
  const std::string_view category = old_category_of(code);
  return code == 0xFFFD || category == "Cc" || category == "Cf" || category == "Co";
}

struct BertNormalizer {
  explicit BertNormalizer(const JsonFields& fields)
      : cleans(fields.get("clean_text", true)),
        parts_chinese(fields.get("handle_chinese_chars", true)),
        lowers(fields.get("lowercase", true)),
        strips_accents(fields.get("strip_accents", lowers)) {}

  std::string operator()(std::string_view given) const {
    std::string text =
        rewritten(given, [&](int32_t code, std::string_view bytes, std::string& result) {
          if (cleans && is_invisible(code)) return;
          if (cleans && is_white_space(code)) bytes = " ";
          parts_chinese&& is_chinese(code) ? result.append(" ").append(bytes).append(" ")
                                           : result.append(bytes);
        });
    if (strips_accents && ascii_prefix(text) < text.size()) {
      text = rewritten(old_normalized(text, NormalForm::D),
                       [](int32_t code, std::string_view bytes, std::string& result) {
                         if (code < 0x80 || old_category_of(code) != "Mn") result += bytes;
                       });
    }
    return lowers ? lower_case(text) : text;
  }

  bool cleans;
  bool parts_chinese;
  bool lowers;
  bool strips_accents;
};

std::string without_marks(std::string_view text) {
  return rewritten(text, [](int32_t code, std::string_view bytes, std::string& result) {
    if (!is_old_mark(code)) result += bytes;
  });
}

/// SentencePiece's cleaning for machine translation.
std::string cleaned_for_translation(std::string_view text) {
  return rewritten(text, [](int32_t code, std::string_view bytes, std::string& result) {
    constexpr std::u32string_view kSpaces =
        U"\t\n\f\r\u1680\u200B\u200C\u200D\u200E\u200F\u2028\u2029\u2581\uFEFF\uFFFD";
    if (std::ranges::count(kSpaces, static_cast<char32_t>(code)) > 0) {
      result += ' ';
    } else if (code == 0 || (code >= ' ' && code != 0x7F && code != 0x8F && code != 0x9F)) {
      result += bytes;
    }
  });
}

Normalizer chain_normalizers(const JsonFields& fields) {
  std::vector<Normalizer> steps;
  for (const JsonFields& step : read_sequence(fields, "normalizers"))
    steps.push_back(make_normalizer(step));
  return [steps](std::string_view given) {
    std::string text(given);
    for (const Normalizer& step : steps) require_modest_growth((text = step(text)).size());
    return text;
  };
}

}  // namespace

Normalizer make_normalizer(const JsonFields& fields) {
  using enum NormalForm;
  const std::string type = fields.text("type");
  for (const auto& [name, form] : {std::pair("NFC", C), {"NFD", D}, {"NFKC", KC}, {"NFKD", KD}}) {
    if (type == name)
      return [chosen = form](std::string_view text) { return old_normalized(text, chosen); };
  }
  if (type == "Sequence") return chain_normalizers(fields);
  if (type == "BertNormalizer") return BertNormalizer(fields);
  if (type == "Lowercase") return lower_case;
  if (type == "StripAccents") return without_marks;
  if (type == "Nmt") return cleaned_for_translation;
  if (type == "ByteLevel") return as_byte_letters;
  if (type == "Replace") return make_replacement(fields);
  if (type == "Precompiled") return make_character_map(fields.text("precompiled_charsmap", ""));
  if (type == "Prepend")
    return [start = fields.text("prepend")](std::string_view text) {
      return text.empty() ? "" : join_text(start, text);
    };
  if (type != "Strip") fields.refuse("type");
  return [left = fields.get<bool>("strip_left"),
          right = fields.get<bool>("strip_right")](std::string_view text) {
    if (left) text = without_leading_space(text);
    return std::string(right ? without_trailing_space(text) : text);
  };
}

}  // namespace weft::internal
