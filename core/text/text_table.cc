#include "weft/core/text/text_table.h"

#include <algorithm>

#include "weft/core/error.h"

namespace weft::internal {
namespace {

/// Counts UTF-8 characters, not bytes.
size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string text_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += row[i] + std::string(widths[i] - width_of(row[i]) + 2, ' ');
    std::ranges::replace_if(
        line, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string quoted_list(const std::vector<std::string>& items) {
  constexpr size_t kShown = 12;
  std::string text = items.empty() ? "none" : "";
  for (size_t i = 0; i < std::min(items.size(), kShown); ++i) {
    text += join_text(i == 0 ? "'" : ", '", items[i], '\'');
  }
  return items.size() > kShown ? join_text(text, " and ", items.size() - kShown, " more") : text;
}

std::string indented_list(const std::vector<std::string>& items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i == 0 || items[i] != items[i - 1]) text += "\n  " + items[i];
  }
  return text;
}

}  // namespace weft::internal
