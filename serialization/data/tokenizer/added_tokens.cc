#include "weft/serialization/data/tokenizer/added_tokens.h"

#include "weft/core/text/unicode.h"

namespace weft::internal {
namespace {

bool is_word_letter(std::string_view letter) {
  static const Pattern pattern(join_text('[', kWordLetters, ']'));
  bool is_found = false;
  pattern.cut(letter, [&](std::string_view, bool is_match) { is_found = is_match; });
  return is_found;
}

bool touches_letter(std::string_view before, std::string_view after) {
  return (!before.empty() &&
          is_word_letter(before.substr(before.size() - last_character(before).bytes))) ||
         (!after.empty() && is_word_letter(after.substr(0, first_character(after).bytes)));
}

}  // namespace

AddedTokens::AddedTokens(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  std::vector<Trie::Entry> entries;
  entries.reserve(tokens_.size());
  for (const AddedToken& token : tokens_) entries.emplace_back(token.spelling, entries.size());
  spellings_ = Trie(std::move(entries));
}

void AddedTokens::cut(Word piece, const std::function<bool(std::string_view)>& is_obeyed,
                      TokenIds& ids, const WordSink& sink) const {
  const std::string_view text = piece.text;
  size_t done = 0;
  const auto pass_on = [&](std::string_view part) {
    if (!part.empty()) sink({part, piece.is_first && done == 0});
  };
  for (size_t at = 0; at < text.size() && !spellings_.empty();) {
    const AddedToken* token = nullptr;
    spellings_.for_each_prefix(text.substr(at),
                               [&](size_t, int32_t index) { token = &tokens_[index]; });
    const size_t start = at;
    at += token != nullptr ? token->spelling.size() : 1;
    if (token == nullptr || (token->is_special && !is_obeyed(text.substr(start, at - start))) ||
        (token->stands_alone && touches_letter(text.substr(0, start), text.substr(at))))
      continue;
    const std::string_view before = text.substr(done, start - done);
    pass_on(token->takes_space_before ? without_trailing_space(before) : before);
    ids.push_back(token->id);
    if (token->takes_space_after) at = text.size() - without_leading_space(text.substr(at)).size();
    done = at;
  }
  pass_on(text.substr(done));
}

}  // namespace weft::internal
