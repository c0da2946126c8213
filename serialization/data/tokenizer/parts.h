// The steps of a tokenizer, each made from its part of tokenizer.json. All text is valid UTF-8.
//
// text -> added tokens -> Normalizer -> added tokens -> Splitter -> WordModel -> ids -> Joiner ->
// text
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/text/pattern.h"
#include "weft/serialization/data/tokenizer/token_table.h"
#include "weft/serialization/io/json_fields.h"

namespace weft::internal {

using Normalizer = std::function<std::string(std::string_view)>;
Normalizer make_normalizer(const JsonFields& fields);
/// SentencePiece's table of replacements, from its bytes in base64.
Normalizer make_character_map(std::string_view base64);

struct Word {
  std::string_view text;
  /// Whether it starts the whole text.
  bool is_first = false;
};
using WordSink = std::function<void(Word)>;
/// Gives the words of a piece to the sink. None is empty.
using Splitter = std::function<void(Word, const WordSink&)>;
Splitter make_splitter(const JsonFields& fields);

/// Appends a word's ids. Only with `raw` may they be those of special tokens, the unknown one
/// aside.
using WordModel = std::function<void(std::string_view word, bool raw, TokenIds& ids)>;
/// These fill the vocabulary, which must outlive the result.
WordModel make_word_piece(const JsonFields& fields, TokenTable& vocabulary);
WordModel make_byte_pairs(const JsonFields& fields, TokenTable& vocabulary);
WordModel make_unigram(const JsonFields& fields, TokenTable& vocabulary);

/// Turns the tokens' spellings into the parts of a text.
using Joiner = std::function<void(std::vector<std::string>&)>;
Joiner make_joiner(const JsonFields& fields);

// What several parts share.

/// What `tokenizers` means by \w, for the inside of a pattern's brackets.
inline constexpr std::string_view kWordLetters =
    R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})";

/// The field "vocab", where that is an object of ids.
void read_vocabulary(const JsonFields& model, TokenTable& vocabulary);
/// The parts of a "Sequence".
std::vector<JsonFields> read_sequence(const JsonFields& fields, std::string_view key);
/// The field "pattern".
Pattern read_pattern(const JsonFields& fields);
/// What "Replace" does.
Normalizer make_replacement(const JsonFields& fields);
std::string replaced(std::string_view text, std::string_view from, std::string_view to);

/// Throws InvalidArgument if a step has made a text far longer than any may be.
void require_modest_growth(size_t bytes);
/// A field that holds one character.
std::string read_mark(const JsonFields& fields, std::string_view key);
/// Where "Metaspace" puts its mark before a piece: "always", "first" or "never".
std::string read_prepend_scheme(const JsonFields& fields);

/// Each byte as the printable character that stands for it in GPT-2's vocabulary.
std::string as_byte_letters(std::string_view bytes);
/// The reverse, or `letters` themselves if one stands for no byte.
std::string from_byte_letters(std::string_view letters);

}  // namespace weft::internal
