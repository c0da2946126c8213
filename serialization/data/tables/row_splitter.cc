#include "weft/serialization/data/tables/row_splitter.h"

#include <algorithm>

#include "weft/core/text/unicode.h"

namespace weft::internal {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

std::string_view without_blanks(std::string_view cell) {
  constexpr std::string_view kBlanks[] = {" ", "\t", kNoBreakSpace, kByteOrderMark, "\u200b"};
  for (size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view blank : kBlanks) {
      if (cell.starts_with(blank)) cell.remove_prefix(blank.size());
      if (cell.ends_with(blank)) cell.remove_suffix(blank.size());
    }
  }
  return cell;
}

inline void append_trimmed(std::string_view cell, std::vector<std::string_view>& cells) {
  const auto is_plain = [](char letter) { return static_cast<signed char>(letter) > ' '; };
  if (!cell.empty() && !(is_plain(cell.front()) && is_plain(cell.back())))
    cell = without_blanks(cell);
  // Member by member: GCC would copy a whole view through the stack, and stall on it.
  cells.emplace_back(cell.data(), cell.size());
}

int64_t count_line_ends(std::string_view text) {
  int64_t count = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_line_end(text[at]) && !text.substr(at).starts_with("\r\n")) ++count;
  }
  return count;
}

/// The position of the quote that closes the one at `opening`.
size_t closing_quote(std::string_view text, size_t opening) {
  size_t at = text.find('"', opening + 1);
  while (at != kNone && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

/// The length of a row whose content ends at `end`, or 0 if that depends on the text to come.
size_t with_line_end(std::string_view text, size_t end, bool is_all) {
  if (end < text.size() && text[end] == '\n') return end + 1;
  if (end + 1 >= text.size()) return is_all ? text.size() : 0;
  return end + (text[end + 1] == '\n' ? 2 : 1);
}

}  // namespace

size_t Row::extent() const {
  size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

RowSplitter::RowSplitter(char separator) : separator_(separator) {
  for (const char letter : {separator, '\r', '\n'}) ends_cell_[static_cast<uint8_t>(letter)] = true;
}

RowSplitter::Result RowSplitter::split(std::string_view text, bool is_all,
                                       std::vector<std::string_view>& cells) {
  cells.clear();
  if (!copies_.empty()) copies_.clear();
  const auto skip_spaces = [&](size_t at) {
    while (at < text.size() && (text[at] == ' ' || (text[at] == '\t' && separator_ != '\t'))) ++at;
    return at;
  };
  const auto is_cell_end = [&](size_t at) {
    return at == text.size() || ends_cell_[static_cast<uint8_t>(text[at])];
  };
  int64_t lines = 1;
  for (size_t at = 0;; ++at) {
    const size_t start = at = skip_spaces(at);
    bool is_quoted = false;
    if (at < text.size() && text[at] == '"') {
      const size_t closing = closing_quote(text, at);
      if (closing == kNone && !is_all) return {};
      const std::string_view content = text.substr(at + 1, closing - at - 1);
      const int64_t inner_lines = count_line_ends(content);
      if (closing != kNone) {
        const size_t next = separator_ == ' ' ? closing + 1 : skip_spaces(closing + 1);
        is_quoted = is_cell_end(next);
        at = next;
      }
      if (is_quoted) {
        append_trimmed(unescaped(content), cells);
        lines += inner_lines;
      } else if (closing == kNone || inner_lines > 0) {
        const size_t end = std::min(text.find_first_of("\r\n"), text.size());
        return {.bytes = with_line_end(text, end, is_all), .lines = 1, .has_open_quote = true};
      }
    }
    if (!is_quoted) {
      while (!is_cell_end(at)) ++at;
      append_trimmed({text.data() + start, at - start}, cells);
    }
    if (at == text.size() || text[at] != separator_) {
      return {.bytes = with_line_end(text, at, is_all), .lines = lines};
    }
  }
}

std::string_view RowSplitter::unescaped(std::string_view quoted) {
  if (std::ranges::none_of(quoted, [](char letter) { return letter == '"' || letter == '\r'; })) {
    return quoted;
  }
  std::string& copy = copies_.emplace_back();
  for (size_t at = 0; at < quoted.size(); ++at) {
    if (quoted[at] == '"' || quoted.substr(at).starts_with("\r\n")) ++at;
    copy += quoted[at];
  }
  return copy;
}

}  // namespace weft::internal
