#include "weft/serialization/data/tables/table_input.h"

#include <algorithm>

#include "weft/core/system/log.h"
#include "weft/core/text/escaping.h"
#include "weft/serialization/data/tables/numbers.h"

namespace weft::internal {
namespace {

constexpr size_t kSampleBytes = size_t{1} << 18;
constexpr int64_t kSampleLines = 16;
constexpr auto kMaxRowBytes = static_cast<size_t>(kMaxTableRowBytes);

std::string name_of(const std::filesystem::path& path) {
  return path == "-" ? "standard input" : path.empty() ? "\"\"" : path.string();
}

TableLayout with_names(TableLayout layout) {
  for (size_t column = 0; column < layout.columns.size(); ++column) {
    if (layout.columns[column].empty()) layout.columns[column] = join_text("column ", column + 1);
  }
  return layout;
}

int64_t count_lines(std::string_view text) {
  return std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

}  // namespace

TableSchema::TableSchema(std::string name, TableFormat format, TableLayout layout)
    : name_(std::move(name)),
      format_(std::move(format)),
      layout_(with_names(std::move(layout))),
      index_(layout_.columns, column_key) {}

std::optional<size_t> TableSchema::find(std::string_view column) const {
  const int64_t position = index_.find(column);
  if (position == NameIndex::kAmbiguous) {
    throw FormatError(place(layout_.first_line), ": two columns are named '", column,
                      "'; rename or remove one");
  }
  if (position == NameIndex::kAbsent) return std::nullopt;
  return position;
}

size_t TableSchema::require(std::string_view column, std::string_view asker) const {
  if (const std::optional<size_t> position = find(column)) return *position;
  throw FormatError(name_, ": there is no column '", column, "', which ", asker, " names; ",
                    describe_columns());
}

std::string TableSchema::describe_columns() const {
  if (layout_.has_header) {
    return join_text("the header on line ", layout_.first_line, " has ", listed(columns()));
  }
  return join_text("the table seems to have no header, so its columns are ", listed(columns()),
                   " (`.header_line` gives the line that names them)");
}

std::optional<double> TableSchema::number(const Row& row, size_t column) {
  const std::string_view cell = row.cells[column];
  // The usual spellings are no numbers, so they can wait. A user's own may be, as "-999" is.
  if (format_.missing && is_missing(cell)) return std::nullopt;
  const char mark = layout_.decimals[column];
  const std::optional<double> value =
      mark != 0 ? parse_number(cell, mark) : parse_without_mark(row, column);
  if (value || is_missing(cell)) return value;
  std::string hint;
  if (Readings(cell).is_number()) {
    hint = join_text(" where the decimal mark is '", mark, "' (`.decimal` sets it)");
  }
  throw BadRow(place(row, column), ": ", text::excerpt(cell), " is not a number", hint);
}

void TableSchema::learn_decimal(const Row& row, size_t column) {
  const std::string_view cell = row.cells[column];
  if (layout_.decimals[column] == 0 && cell.find_first_of(".,") != std::string_view::npos) {
    layout_.decimals[column] = Readings(cell).proven_mark();
  }
}

std::optional<double> TableSchema::parse_without_mark(const Row& row, size_t column) {
  const std::string_view cell = row.cells[column];
  if (std::ranges::none_of(cell, [](char letter) { return letter == '.' || letter == ','; })) {
    return parse_number(cell, '.');
  }
  const Readings readings(cell);
  if (!readings.is_number()) return std::nullopt;
  char mark = readings.proven_mark();
  // Semicolons are what spreadsheets use where the point separates thousands.
  if (mark == 0 && layout_.separator != ';' && cell.find(',') == std::string_view::npos) mark = '.';
  if (mark == 0) {
    throw FormatError(place(row, column), ": ", text::excerpt(cell), " could be ",
                      readings.with_point.value_or(0), " or ", readings.with_comma.value_or(0),
                      "; set `.decimal` to '.' or ','");
  }
  layout_.decimals[column] = mark;
  return mark == '.' ? readings.with_point : readings.with_comma;
}

std::string TableSchema::place(int64_t line) const { return join_text(name_, ", line ", line); }

std::string TableSchema::place(const Row& row, size_t column) const {
  return join_text(place(row.line), ", column '", columns()[column], "'");
}

TableInput::TableInput(const std::filesystem::path& path, const TableFormat& format)
    : stream_(with_context([&] { return name_of(path); },
                           [&] { return TextStream(path, format.encoding); })),
      schema_(read_start(name_of(path), format)),
      splitter_(schema_.layout().separator) {
  offset_ = schema_.layout().data_offset;
  line_ = schema_.layout().data_line;
}

TableSchema TableInput::read_start(const std::string& name, const TableFormat& format) {
  const int64_t lines = kSampleLines + std::min(format.header_line.value_or(0), kMaxTableRowBytes);
  while (!is_all_ && text_.size() <= kMaxRowBytes &&
         (text_.size() < kSampleBytes || count_lines(text_) < lines)) {
    read_more(name);
  }
  return {name, format,
          with_context([&] { return name; }, [&] { return find_layout(text_, is_all_, format); })};
}

void TableInput::read_more(const std::string& name) {
  text_.erase(0, std::exchange(offset_, 0));
  is_all_ = !with_context([&] { return join_text(name, ", line ", line_ + count_lines(text_)); },
                          [&] { return stream_.append_to(text_); });
}

bool TableInput::next() {
  while (offset_ < text_.size() || !is_all_) {
    const std::string_view rest = std::string_view(text_).substr(offset_);
    const auto found =
        rest.empty() ? RowSplitter::Result() : splitter_.split(rest, is_all_, row_.cells);
    if ((found.bytes == 0 ? rest.size() : found.bytes) > kMaxRowBytes) {
      throw FormatError(schema_.place(line_), ": the row passes the limit of ", kMaxRowBytes,
                        " bytes", count_lines(rest) > 1 ? "; is a quote left open?" : "");
    }
    if (found.bytes == 0) {
      row_.cells.clear();
      read_more(schema_.name());
      continue;
    }
    offset_ += found.bytes;
    row_.line = std::exchange(line_, line_ + found.lines);
    if (found.has_open_quote) {
      throw BadRow(schema_.place(row_.line), ": a quote opens cell ", row_.cells.size() + 1,
                   ", but none closes it");
    }
    // Old DOS programs end a file with Ctrl-Z.
    if (row_.extent() == 0 || (row_.cells.size() == 1 && row_.cells[0] == "\x1a")) continue;
    if (row_.cells.size() != schema_.columns().size()) fit_row_to_columns();
    if (!is_closing_total()) return true;
    log_message(LogLevel::Warning, schema_.place(row_.line),
                ": the last row holds totals, and is left out");
  }
  row_.cells.clear();
  return false;
}

/// A spreadsheet's row of sums would otherwise be one more example, and an extreme one.
bool TableInput::is_closing_total() {
  std::string_view label = row_.cells[0];
  if (label.ends_with(':')) label.remove_suffix(1);
  constexpr std::string_view kLabels[] = {"total", "totals", "grand total",
                                          "sum",   "summe",  "gesamt"};
  if (std::ranges::none_of(kLabels, [&](auto known) { return spells(label, known); })) return false;
  // A word that also starts an earlier row is an ordinary value.
  if (std::exchange(has_seen_total_, true) || row_.extent() == 1) return false;
  const auto is_sum = [](std::string_view cell) {
    return cell.empty() || Readings(cell).is_number();
  };
  if (!std::all_of(row_.cells.begin() + 1, row_.cells.end(), is_sum)) return false;
  const std::string blanks = join_text(" \t\r\n", schema_.layout().separator);
  if (text_.find_first_not_of(blanks, offset_) != std::string::npos) return false;
  return with_context([&] { return schema_.name(); }, [&] { return stream_.is_at_end(); });
}

void TableInput::fit_row_to_columns() {
  const size_t width = schema_.columns().size();
  const size_t count = row_.cells.size();
  if (count < width || row_.extent() > width) {
    const TableLayout& layout = schema_.layout();
    throw BadRow(schema_.place(row_.line), ": the row has ", count, count == 1 ? " cell" : " cells",
                 ", but ", layout.has_header ? "the header on line " : "line ", layout.first_line,
                 " has ", width);
  }
  row_.cells.resize(width);
}

}  // namespace weft::internal
