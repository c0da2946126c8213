// TextFlow: the text of tokens that arrive one by one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/serialization/data/tokenizer.h"

namespace weft::tasks {

class TextFlow {
 public:
  /// `before` are tokens whose text is not wanted, but may decide how that of the next begins.
  TextFlow(Tokenizer tokenizer, std::span<const int64_t> before, std::vector<std::string> stops);

  /// The text that is certain now and was not before. It holds back half a character, and what may
  /// become a stop string.
  std::string add(int64_t token);
  /// What it has held back.
  std::string finish();

  bool has_stopped() const { return has_stopped_; }

 private:
  void take_in(bool is_last);
  std::string release(bool is_last);

  Tokenizer tokenizer_;
  std::vector<std::string> stops_;
  /// The last tokens. The text of the first `settled_` has been taken in.
  std::vector<int64_t> window_;
  size_t settled_;
  std::string held_;
  bool has_stopped_ = false;
};

}  // namespace weft::tasks
