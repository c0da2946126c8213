// Cutting text into rows and cells.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace weft::internal {

struct Row {
  /// Where it starts, counting from 1.
  int64_t line = 0;
  /// Without quotes and the spaces round them.
  std::vector<std::string_view> cells;

  /// The number of cells up to the last that is not empty.
  size_t extent() const;
};

/// Follows RFC 4180, and also takes any line end, spaces round quotes, and quotes inside a cell.
class RowSplitter {
 public:
  struct Result {
    /// Of the row with its line end; 0 if more text is needed to find its end.
    size_t bytes = 0;
    int64_t lines = 0;
    /// A quote opened and never properly closed. The row is then taken to end with its first line.
    bool has_open_quote = false;
  };

  explicit RowSplitter(char separator);

  /// Splits the first row of `text`, which is not empty. The cells view `text`, or this object
  /// until the next call. `is_all` says that no more text follows.
  Result split(std::string_view text, bool is_all, std::vector<std::string_view>& cells);

 private:
  std::string_view unescaped(std::string_view quoted);

  char separator_;
  std::array<bool, 256> ends_cell_{};
  std::deque<std::string> copies_;
};

}  // namespace weft::internal
