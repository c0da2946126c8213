// Pattern: a regular expression over UTF-8, as tokenizers use them.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

namespace weft::internal {

/// Any number of threads may use one, and copies share it.
class Pattern {
 public:
  /// Throws FormatError. With `is_literal`, no character has a special meaning.
  explicit Pattern(std::string_view expression, bool is_literal = false);

  /// Calls `visit(part, whether it is a match)` for the parts of valid text in order, but for empty
  /// ones. Throws Unsupported if matching takes far more steps than the text has bytes.
  void cut(std::string_view text, const std::function<void(std::string_view, bool)>& visit) const;

 private:
  std::shared_ptr<const void> code_;
};

}  // namespace weft::internal
