// The pre-tokenizers.
#include <span>

#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tokenizer/old_unicode.h"
#include "weft/serialization/data/tokenizer/parts.h"

namespace weft::internal {
namespace {

/// What becomes of the parts that match.
enum class Matches : uint8_t { Removed, Isolated, Contiguous, MergedWithPrevious, MergedWithNext };

Matches read_behavior(const JsonFields& fields) {
  const std::string given = fields.text("behavior", "Isolated");
  for (int i = 0; const char* name :
                  {"Removed", "Isolated", "Contiguous", "MergedWithPrevious", "MergedWithNext"}) {
    if (given == name) return static_cast<Matches>(i);
    ++i;
  }
  fields.refuse("behavior");
}

/// Takes the parts of a piece in order, and joins them to words.
class WordMaker {
 public:
  WordMaker(Word piece, Matches behavior, const WordSink& sink)
      : piece_(piece), behavior_(behavior), sink_(sink) {}

  void add(std::string_view part, bool is_match) {
    using enum Matches;
    const bool joins = behavior_ == Contiguous ? is_match == was_match_
                       : behavior_ == MergedWithPrevious
                           ? is_match && !was_match_
                           : behavior_ == MergedWithNext && was_match_ && !is_match;
    was_match_ = is_match;
    if (!joins) finish();
    if (behavior_ != Removed || !is_match)
      word_ = {word_.empty() ? part.data() : word_.data(), word_.size() + part.size()};
  }

  void finish() {
    if (!word_.empty()) sink_({word_, piece_.is_first && word_.data() == piece_.text.data()});
    word_ = {};
  }

 private:
  Word piece_;
  Matches behavior_;
  const WordSink& sink_;
  std::string_view word_;
  bool was_match_ = false;
};

Splitter at_pattern(const Pattern& pattern, Matches behavior, bool inverts = false) {
  return [=](Word piece, const WordSink& sink) {
    WordMaker maker(piece, behavior, sink);
    pattern.cut(piece.text, [&](std::string_view part, bool is_match) {
      maker.add(part, is_match != inverts);
    });
    maker.finish();
  };
}

template <typename Test>
Splitter at_characters(Test is_match, Matches behavior) {
  return [=](Word piece, const WordSink& sink) {
    WordMaker maker(piece, behavior, sink);
    const char* rest = piece.text.data();
    for_each_character(piece.text, [&](int32_t code, std::string_view bytes) {
      if (!is_match(code)) return;
      if (rest != bytes.data()) maker.add({rest, bytes.begin()}, false);
      maker.add(bytes, true);
      rest = bytes.data() + bytes.size();
    });
    if (const char* const end = piece.text.data() + piece.text.size(); rest != end)
      maker.add({rest, end}, false);
    maker.finish();
  };
}

Splitter at_mark(std::string_view mark, Matches behavior) {
  return at_characters(
      [wanted = first_character(mark).code](int32_t code) { return code == wanted; }, behavior);
}

bool is_punctuation(int32_t code) {
  if (code >= 0x80) return old_category_of(code)[0] == 'P';
  return code > ' ' && code < 0x7F && (code < '0' || code > '9') &&
         ((code | 32) < 'a' || (code | 32) > 'z');
}

void split_in_turn(std::span<const Splitter> steps, Word piece, const WordSink& sink) {
  if (steps.size() <= 1) return steps.empty() ? sink(piece) : steps[0](piece, sink);
  steps[0](piece, [&](Word word) { split_in_turn(steps.subspan(1), word, sink); });
}

Splitter chain_splitters(std::vector<Splitter> steps) {
  return [steps = std::move(steps)](Word piece, const WordSink& sink) {
    split_in_turn(steps, piece, sink);
  };
}

Splitter byte_level(const JsonFields& fields) {
  std::vector<Splitter> steps;
  if (fields.get("add_prefix_space", true)) {
    steps.emplace_back([](Word piece, const WordSink& sink) {
      sink({join_text(piece.text.starts_with(' ') ? "" : " ", piece.text), piece.is_first});
    });
  }
  if (fields.get("use_regex", true)) {
    const Pattern words(
        R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)");
    steps.push_back(at_pattern(words, Matches::Isolated));
  }
  steps.emplace_back(
      [](Word word, const WordSink& sink) { sink({as_byte_letters(word.text), word.is_first}); });
  return chain_splitters(std::move(steps));
}

Splitter metaspace(const JsonFields& fields) {
  const std::string mark = read_mark(fields, "replacement");
  Splitter marking = [mark, scheme = read_prepend_scheme(fields)](Word piece,
                                                                  const WordSink& sink) {
    std::string text = replaced(piece.text, " ", mark);
    if (!text.starts_with(mark) && (scheme == "always" || (scheme == "first" && piece.is_first)))
      text.insert(0, mark);
    sink({text, piece.is_first});
  };
  return fields.get("split", true)
             ? chain_splitters({marking, at_mark(mark, Matches::MergedWithNext)})
             : marking;
}

}  // namespace

Splitter make_splitter(const JsonFields& fields) {
  using enum Matches;
  const std::string type = fields.text("type");
  if (type == "ByteLevel") return byte_level(fields);
  if (type == "Metaspace") return metaspace(fields);
  if (type == "Split")
    return at_pattern(read_pattern(fields), read_behavior(fields), fields.get("invert", false));
  if (type == "WhitespaceSplit") return at_characters(is_white_space, Removed);
  if (type == "Punctuation") return at_characters(is_punctuation, read_behavior(fields));
  if (type == "CharDelimiterSplit") return at_mark(read_mark(fields, "delimiter"), Removed);
  if (type == "BertPreTokenizer")
    return chain_splitters(
        {at_characters(is_white_space, Removed), at_characters(is_punctuation, Isolated)});
  if (type == "Whitespace")
    return at_pattern(Pattern(join_text('[', kWordLetters, "]+|[^\\s", kWordLetters, "]+")),
                      Removed, true);
  if (type == "Digits") {
    const auto is_number = [](int32_t code) {
      return code < 0x80 ? code >= '0' && code <= '9' : category_of(code)[0] == 'N';
    };
    return at_characters(is_number, fields.get("individual_digits", false) ? Isolated : Contiguous);
  }
  if (type != "Sequence") fields.refuse("type");
  std::vector<Splitter> steps;
  for (const JsonFields& step : read_sequence(fields, "pretokenizers"))
    steps.push_back(make_splitter(step));
  return chain_splitters(std::move(steps));
}

}  // namespace weft::internal
