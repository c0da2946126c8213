// TokenTable: a tokenizer's tokens, by id and by spelling.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "weft/serialization/data/tokenizer/trie.h"

namespace weft::internal {

inline constexpr int32_t kNoToken = -1;
inline constexpr int64_t kMostTokens = int64_t{1} << 22;

using TokenIds = std::vector<int64_t>;

class TokenTable {
 public:
  TokenTable() = default;
  TokenTable(const TokenTable&) = delete;
  TokenTable& operator=(const TokenTable&) = delete;

  /// Throws FormatError for an id or a length past the limits.
  void add(std::string token, int64_t id);
  /// One that is matched before the text is cut into words, and so is no piece of them.
  void add_whole(std::string token, int64_t id, bool is_special);
  /// Changes what an id is decoded as.
  void respell(std::string token, int64_t id) { keep(std::move(token), id); }

  int64_t size() const { return std::ssize(spellings_); }
  /// Among the pieces of words. These give kNoToken if there is none.
  int32_t find(std::string_view token) const;
  int32_t find_whole(std::string_view token) const;
  /// The token such as "<0x0A>".
  int32_t find_byte(char byte) const;
  /// Throws FormatError, saying what it was needed as.
  int32_t require(std::string_view token, std::string_view use) const;

  /// Empty for an id that stands for nothing.
  std::string_view spelling(int64_t id) const {
    return id >= 0 && id < size() ? spellings_[id] : "";
  }
  bool is_special(int64_t id) const { return id >= 0 && id < size() && special_[id]; }
  /// Some vocabularies hold special tokens among the pieces, where plain text could reach them.
  bool is_usable(int32_t id, bool raw) const { return id != kNoToken && (raw || !special_[id]); }
  /// The pieces that start so, without that start.
  Trie pieces(std::string_view start = {}) const;

 private:
  std::string_view keep(std::string token, int64_t id);

  std::deque<std::string> texts_;
  std::vector<std::string_view> spellings_;
  std::vector<bool> special_;
  std::unordered_map<std::string_view, int32_t> pieces_;
  std::unordered_map<std::string_view, int32_t> wholes_;
};

}  // namespace weft::internal
