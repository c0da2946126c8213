#include "tools/cli/text.h"

#include <algorithm>
#include <cwchar>
#include <iomanip>
#include <sstream>

namespace weft::cli {
namespace {

struct Shown {
  std::string text;
  size_t columns = 0;
};

Shown show(std::string_view text, bool keep_line_breaks) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  Shown shown;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state = {};
    size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    const int columns = length == 0 || length > text.size() ? -1 : wcwidth(character);
    if (columns >= 0) {
      shown.text += text.substr(0, length);
      shown.columns += columns;
    } else if (length = 1; keep_line_breaks && text[0] == '\n') {
      shown.text += '\n';
    } else {
      const auto byte = static_cast<uint8_t>(text[0]);
      shown.text += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
      shown.columns += 4;
    }
    text.remove_prefix(length);
  }
  return shown;
}

}  // namespace

std::string printable(std::string_view text) { return show(text, false).text; }

std::string printable_lines(std::string_view text) { return show(text, true).text; }

std::string fixed(double number, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << number;
  return text.str();
}

void print_table(std::ostream& out, const std::vector<Row>& rows, size_t first_number) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], show(row[column], false).columns);
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const Shown cell = show(row[column], false);
      const std::string gap(widths[column] - cell.columns, ' ');
      line += (column >= first_number ? gap + cell.text : cell.text + gap) + "  ";
    }
    out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
}

}  // namespace weft::cli
