// AddedTokens: those that are found whole in a text, before it is cut into words.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/serialization/data/tokenizer/parts.h"

namespace weft::internal {

struct AddedToken {
  std::string spelling;
  int64_t id = 0;
  bool is_special = false;
  /// It counts only where no letter touches it.
  bool stands_alone = false;
  bool takes_space_before = false;
  bool takes_space_after = false;
};

class AddedTokens {
 public:
  explicit AddedTokens(std::vector<AddedToken> tokens = {});

  /// Gives the ids of the tokens to `ids`, and the pieces between them to `sink`. A special one
  /// counts only if `is_obeyed(its bytes in the piece)`.
  void cut(Word piece, const std::function<bool(std::string_view)>& is_obeyed, TokenIds& ids,
           const WordSink& sink) const;

 private:
  std::vector<AddedToken> tokens_;
  Trie spellings_;
};

}  // namespace weft::internal
