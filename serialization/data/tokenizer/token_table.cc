#include "weft/serialization/data/tokenizer/token_table.h"

#include "weft/core/error.h"
#include "weft/core/text/escaping.h"

namespace weft::internal {

std::string_view TokenTable::keep(std::string token, int64_t id) {
  constexpr size_t kMostTokenBytes = 4096;
  if (id < 0 || id >= kMostTokens)
    throw FormatError("the token ", text::excerpt(token), " has the id ", id,
                      ", but ids lie in 0..", kMostTokens - 1);
  if (token.size() > kMostTokenBytes)
    throw FormatError("the token ", text::excerpt(token), " is longer than the limit of ",
                      kMostTokenBytes, " bytes");
  spellings_.resize(std::max(size(), id + 1));
  special_.resize(size());
  return spellings_[id] = texts_.emplace_back(std::move(token));
}

void TokenTable::add(std::string token, int64_t id) {
  pieces_[keep(std::move(token), id)] = static_cast<int32_t>(id);
}

void TokenTable::add_whole(std::string token, int64_t id, bool is_special) {
  wholes_[keep(std::move(token), id)] = static_cast<int32_t>(id);
  special_[id] = is_special;
}

int32_t TokenTable::find(std::string_view token) const {
  const auto found = pieces_.find(token);
  return found == pieces_.end() ? kNoToken : found->second;
}

int32_t TokenTable::find_whole(std::string_view token) const {
  const auto found = wholes_.find(token);
  return found == wholes_.end() ? find(token) : found->second;
}

int32_t TokenTable::find_byte(char byte) const {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  return find(std::string{'<', '0', 'x', kDigits[byte >> 4 & 15], kDigits[byte & 15], '>'});
}

int32_t TokenTable::require(std::string_view token, std::string_view use) const {
  const int32_t id = find(token);
  if (id == kNoToken)
    throw FormatError("the vocabulary lacks ", text::excerpt(token), ", which is ", use);
  return id;
}

Trie TokenTable::pieces(std::string_view start) const {
  std::vector<Trie::Entry> entries;
  for (const auto& [token, id] : pieces_) {
    if (token.starts_with(start)) entries.emplace_back(token.substr(start.size()), id);
  }
  return Trie(std::move(entries));
}

}  // namespace weft::internal
