#include "tools/cli/output/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cwchar>
#include <iostream>

#include "weft/core/error.h"
#include "weft/graph/training/progress_bar.h"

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

std::string format(double number, std::chars_format style, int precision) {
  std::array<char, 400> text;  // The largest double has 309 digits.
  return {text.data(), std::to_chars(text.begin(), text.end(), number, style, precision).ptr};
}

}  // namespace

std::string printable(std::string_view text) { return show(text, false).text; }

std::string printable_lines(std::string_view text) { return show(text, true).text; }

void note(std::string_view message) {
  // It takes the place of a progress line, which is drawn again below it.
  std::cerr << join_text(internal::can_redraw() ? "\r\x1b[K" : "",
                         "weft: ", printable_lines(message), '\n');
}

void complain(std::string_view message) {
  const char* no_colour = std::getenv("NO_COLOR");
  const bool is_red = internal::can_redraw() && (no_colour == nullptr || *no_colour == '\0');
  std::cerr << (is_red ? "\x1b[31mweft:\x1b[0m " : "weft: ") + printable_lines(message) + '\n';
}

std::string fixed(double number, int decimals) {
  return format(number, std::chars_format::fixed, decimals);
}

std::string rounded(double number, int digits) {
  // Large numbers keep their whole part, which reads better than an exponent.
  const bool is_large = std::abs(number) >= std::pow(10, digits) && std::abs(number) < 1e15;
  return is_large ? fixed(number, 0) : format(number, std::chars_format::general, digits);
}

std::string percent(double share, int decimals) { return fixed(100 * share, decimals) + '%'; }

std::string grouped(int64_t number) {
  std::string text = join_text(number);
  for (int64_t at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string counted(int64_t number, std::string_view noun, std::string_view plural) {
  if (number == 1) return join_text("1 ", noun);
  return join_text(grouped(number), ' ', plural.empty() ? join_text(noun, 's') : plural);
}

std::string list_of(const std::vector<std::string>& items, size_t most) {
  std::string text;
  for (size_t index = 0; index < std::min(items.size(), most); ++index) {
    text += join_text(index == 0 ? "" : ", ", items[index]);
  }
  if (items.size() > most) text += join_text(" and ", items.size() - most, " more");
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string extension_of(std::string_view path) {
  std::string extension(path.substr(std::min(path.find_last_of("./"), path.size())));
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  }
  return extension.starts_with('.') ? extension : "";
}

std::vector<size_t> print_table(std::ostream& out, const TextTable& table,
                                std::vector<size_t> widths) {
  for (const Row& row : table.rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], show(row[column], false).columns);
    }
  }
  for (const Row& row : table.rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const Shown cell = show(row[column], false);
      const std::string gap(widths[column] - cell.columns, ' ');
      line += (table.is_number(column) ? gap + cell.text : cell.text + gap) + "  ";
    }
    out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  }
  return widths;
}

}  // namespace weft::cli
