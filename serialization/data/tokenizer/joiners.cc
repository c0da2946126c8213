// The decoders.
#include <charconv>
#include <optional>

#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tokenizer/parts.h"

namespace weft::internal {
namespace {

using Spellings = std::vector<std::string>;

/// Replaces each by `change(it, whether it is the first, whether the last)`.
template <typename Change>
Joiner each_spelling(const Change& change) {
  return [=](Spellings& parts) {
    size_t bytes = 0;
    for (std::string& part : parts) {
      part = change(part, &part == &parts.front(), &part == &parts.back());
      require_modest_growth(bytes += part.size());
    }
  };
}

void fuse_spellings(Spellings& parts) {
  std::string whole;
  for (const std::string& part : parts) whole += part;
  parts = {whole};
}

void join_byte_letters(Spellings& parts) {
  for (std::string& part : parts) part = from_byte_letters(part);
  fuse_spellings(parts);
  parts[0] = repaired(parts[0]);
}

std::optional<char> spelled_byte(std::string_view token) {
  uint8_t byte = 0;
  const bool is_byte = token.size() == 6 && token.starts_with("<0x") && token.back() == '>' &&
                       std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5];
  return is_byte ? std::optional(static_cast<char>(byte)) : std::nullopt;
}

void join_spelled_bytes(Spellings& parts) {
  std::string bytes;
  const auto flush = [&] {
    const bool is_valid = utf8_prefix(bytes) == bytes.size();
    if (!is_valid) parts.insert(parts.end(), bytes.size(), std::string(kReplacement));
    if (is_valid && !bytes.empty()) parts.push_back(bytes);
    bytes.clear();
  };
  for (std::string& part : std::exchange(parts, {})) {
    if (const std::optional<char> byte = spelled_byte(part)) {
      bytes += *byte;
    } else {
      flush();
      parts.push_back(std::move(part));
    }
  }
  flush();
}

Joiner word_piece_joiner(const JsonFields& fields) {
  return each_spelling([prefix = fields.text("prefix", "##"), cleans = fields.get("cleanup", true)](
                           std::string part, bool is_first, bool) {
    if (!is_first) part = part.starts_with(prefix) ? part.substr(prefix.size()) : ' ' + part;
    if (!cleans) return part;
    for (const std::string_view spaced :
         {" .", " ?", " !", " ,", " n't", " 'm", " 's", " 've", " 're"})
      part = replaced(part, spaced, spaced.substr(1));
    return replaced(replaced(part, " ' ", "'"), " do not", " don't");
  });
}

Joiner strip_joiner(const JsonFields& fields) {
  return each_spelling([mark = read_mark(fields, "content"), start = fields.get<int64_t>("start"),
                        stop = fields.get<int64_t>("stop")](std::string_view part, bool, bool) {
    for (int64_t i = 0; i < start && part.starts_with(mark); ++i) part.remove_prefix(mark.size());
    for (int64_t i = 0; i < stop && part.ends_with(mark); ++i) part.remove_suffix(mark.size());
    return std::string(part);
  });
}

}  // namespace

Joiner make_joiner(const JsonFields& fields) {
  const std::string type = fields.text("type");
  if (type == "ByteLevel") return join_byte_letters;
  if (type == "ByteFallback") return join_spelled_bytes;
  if (type == "Fuse") return fuse_spellings;
  if (type == "WordPiece") return word_piece_joiner(fields);
  if (type == "Strip") return strip_joiner(fields);
  if (type == "Replace")
    return each_spelling([replace = make_replacement(fields)](std::string_view part, bool, bool) {
      return replace(part);
    });
  if (type == "Metaspace") {
    return each_spelling([mark = read_mark(fields, "replacement"),
                          was_prepended = read_prepend_scheme(fields) != "never"](
                             std::string_view part, bool is_first, bool) {
      return replaced(part, mark, is_first && was_prepended ? "" : " ");
    });
  }
  if (type == "BPEDecoder" && !fields.text("suffix").empty()) {
    return each_spelling(
        [suffix = fields.text("suffix")](std::string_view part, bool, bool is_last) {
          return replaced(part, suffix, is_last ? "" : " ");
        });
  }
  if (type != "Sequence") fields.refuse("type");
  std::vector<Joiner> steps;
  for (const JsonFields& step : read_sequence(fields, "decoders"))
    steps.push_back(make_joiner(step));
  return [steps](Spellings& parts) {
    for (const Joiner& step : steps) step(parts);
  };
}

}  // namespace weft::internal
