#include "weft/serialization/data/tables/table_layout.h"

#include <algorithm>
#include <map>
#include <span>

#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tables/numbers.h"
#include "weft/serialization/data/tables/row_splitter.h"

namespace weft::internal {
namespace {

constexpr size_t kRowsForSeparator = 100;
constexpr size_t kRowsForLayout = 1000;

struct Place {
  size_t offset = 0;
  int64_t line = 1;
};

/// A row that is not blank.
struct Sample {
  Place start;
  Place end;
  std::vector<std::string> cells;
  size_t extent = 0;
};
using Samples = std::span<const Sample>;

struct Text {
  std::string_view content;
  bool is_all = false;
  Place start;

  std::vector<Sample> rows(char separator, size_t most) const {
    std::vector<Sample> rows;
    RowSplitter splitter(separator);
    Row row;
    for (Place at = start; at.offset < content.size() && rows.size() < most;) {
      const auto found = splitter.split(content.substr(at.offset), is_all, row.cells);
      if (found.bytes == 0) break;
      const Place end = {at.offset + found.bytes, at.line + found.lines};
      // The reader reports such a row when it gets there.
      if (!found.has_open_quote && row.extent() > 0) {
        rows.push_back({at, end, {row.cells.begin(), row.cells.end()}, row.extent()});
      }
      at = end;
    }
    return rows;
  }

  std::string_view line() const {
    const std::string_view rest = content.substr(start.offset);
    return rest.substr(0, rest.find_first_of("\r\n"));
  }

  void skip_line() {
    start.offset += line().size();
    const size_t line_end = content.substr(start.offset).starts_with("\r\n") ? 2 : 1;
    start = {std::min(start.offset + line_end, content.size()), start.line + 1};
  }
};

bool is_number(std::string_view cell) { return Readings(cell).is_number(); }

/// The separator of Excel's first line "sep=;", or 0.
char declared_separator(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  const bool is_declaration = line.size() > 4 && spells(line.substr(0, 4), "sep=") &&
                              line.find_first_not_of("\" ,;\t", 5) == std::string_view::npos;
  return is_declaration ? line[4] : '\0';
}

/// How well a separator fits: the share of rows that it cuts into the same number of cells, and
/// then the share of cells that are numbers. Zeros if it is no separator here.
std::pair<double, double> fitness(Samples rows) {
  std::map<size_t, double> rows_by_width;
  double cells = 0;
  double numbers = 0;
  for (const Sample& row : rows) {
    // Whether a row ends in a separator is left open, as it is in reading.
    if (row.cells.size() > 1) rows_by_width[row.cells.size()] += 1;
    if (row.extent > 1 && row.extent < row.cells.size()) rows_by_width[row.cells.size() - 1] += 1;
    cells += static_cast<double>(row.cells.size());
    numbers += static_cast<double>(std::ranges::count_if(row.cells, is_number));
  }
  double most = 0;
  for (const auto& [width, count] : rows_by_width) most = std::max(most, count);
  const double share = most / static_cast<double>(std::max<size_t>(rows.size(), 1));
  if (share < 0.25) return {};
  return {share, numbers / cells};
}

char find_separator(const Text& text) {
  char best = ',';
  char rival = 0;
  std::pair<double, double> best_fitness;
  for (const char separator : {'\t', ';', '|', ','}) {
    const auto found = fitness(text.rows(separator, kRowsForSeparator));
    if (found > best_fitness) {
      best = separator;
      best_fitness = found;
      rival = 0;
    } else if (found == best_fitness && found.first > 0 && best != '\t') {
      rival = separator;
    }
  }
  if (rival != 0) {
    throw FormatError("either '", best, "' or '", rival,
                      "' could separate its columns; say which with `.separator`");
  }
  return best;
}

/// Whether these are the names that scripts give to columns: 0, 1, 2... or successive years.
bool is_numbering(const std::vector<double>& numbers, bool has_other_evidence) {
  for (size_t at = 1; at < numbers.size(); ++at) {
    if (numbers[at] != numbers[at - 1] + 1) return false;
  }
  return numbers.size() > 1 && (has_other_evidence || (numbers[0] >= 1900 && numbers[0] <= 2100));
}

enum class Role : uint8_t { Header, Data, Unclear };

Role role_of_first(Samples rows, const TableFormat& format) {
  std::vector<double> numbers;
  size_t words = 0;
  bool has_word_over_numbers = false;
  bool has_whole_over_fractions = true;
  for (size_t column = 0; column < rows[0].extent; ++column) {
    const std::string& cell = rows[0].cells[column];
    if (is_missing(cell, format)) continue;
    int64_t balance = 0;
    bool has_fraction = false;
    for (const Sample& row : rows.subspan(1, std::min<size_t>(rows.size() - 1, 20))) {
      if (column >= row.extent || is_missing(row.cells[column], format)) continue;
      const bool is_numeric = is_number(row.cells[column]);
      balance += is_numeric ? 1 : -1;
      has_fraction |= is_numeric && row.cells[column].find_first_of(".,") != std::string::npos;
    }
    if (const Readings readings(cell); readings.is_number()) {
      numbers.push_back(readings.with_point.value_or(readings.with_comma.value_or(0)));
      has_whole_over_fractions &= has_fraction && is_digits(cell);
    } else {
      ++words;
      has_word_over_numbers |= balance > 0;
    }
  }
  if (numbers.empty()) return words > 0 ? Role::Header : Role::Data;
  const bool counts_from_zero = numbers[0] == 0 && has_whole_over_fractions;
  if (is_numbering(numbers, has_word_over_numbers || counts_from_zero)) return Role::Header;
  if (!has_word_over_numbers) return Role::Data;
  return words > numbers.size() ? Role::Header : Role::Unclear;
}

/// The number of rows above the table: a title, a date, comments.
size_t count_title_rows(Samples rows, const TableFormat& format) {
  std::vector<size_t> extents;
  extents.reserve(rows.size());
  for (const Sample& row : rows) extents.push_back(row.extent);
  std::ranges::sort(extents);
  const size_t usual = extents[extents.size() * 3 / 4];
  const auto is_full = [&](const Sample& row) {
    const auto gaps = std::count(row.cells.begin() + 1, row.cells.end(), "") -
                      static_cast<int64_t>(row.cells.size() - row.extent);
    return row.extent >= usual && gaps * 2 < static_cast<int64_t>(row.extent);
  };
  const auto has_number = [](const Sample& row) {
    return std::ranges::any_of(row.cells, is_number);
  };
  const auto is_comment = [](const Sample& row) { return row.cells[0].starts_with("# "); };

  // Any rows may go if the first full one is clearly the header: words, with numbers below.
  const auto full = std::ranges::find_if(
      rows, [&](const Sample& row) { return is_full(row) && !is_comment(row); });
  if (full != rows.end() && role_of_first({full, rows.end()}, format) == Role::Header &&
      std::none_of(rows.begin(), full,
                   [&](const Sample& row) { return is_number(row.cells[0]) && row.extent > 1; }) &&
      std::any_of(full + 1, rows.end(), has_number)) {
    return full - rows.begin();
  }
  if (usual == 1) return 0;
  const auto is_title = [&](const Sample& row) { return row.extent == 1 && !has_number(row); };
  return std::ranges::find_if_not(rows, is_title) - rows.begin();
}

/// Whether the first row has no number above any column of numbers, but words such as "m2".
bool starts_with_units(Samples rows, const TableFormat& format) {
  constexpr size_t kLongestUnit = 16;
  const Samples below = rows.subspan(1, std::min<size_t>(rows.size() - 1, 20));
  int64_t numeric_columns = 0;
  bool has_unit = false;
  for (size_t column = 0; column < rows[0].cells.size(); ++column) {
    const std::string& cell = rows[0].cells[column];
    const auto numbers = std::ranges::count_if(below, [&](const Sample& row) {
      return column < row.extent && is_number(row.cells[column]);
    });
    if (numbers * 2 <= std::ssize(below)) continue;
    if (is_number(Amount(cell).number) || cell.size() > kLongestUnit) return false;
    ++numeric_columns;
    has_unit |= !is_missing(cell, format);
  }
  // Above one column, a word is as likely a mistake.
  return has_unit && numeric_columns > 1;
}

/// Whether the rows could as well be one column of numbers with decimal commas.
bool is_one_column_of_commas(Samples rows) {
  return std::ranges::all_of(rows, [](const Sample& row) {
    if (row.cells.size() != 2) return row.cells.size() == 1;
    return parse_number(row.cells[0] + ',' + row.cells[1], ',').has_value();
  });
}

/// The mark that each column's own cells show.
std::vector<char> find_decimals(Samples rows, size_t width) {
  std::vector<char> marks(width);
  for (size_t column = 0; column < width; ++column) {
    int64_t points = 0;
    int64_t commas = 0;
    int64_t words = 0;
    for (const Sample& row : rows) {
      if (column >= row.extent || row.cells[column].empty()) continue;
      const Readings readings(row.cells[column]);
      points += readings.proven_mark() == '.' ? 1 : 0;
      commas += readings.proven_mark() == ',' ? 1 : 0;
      words += readings.is_number() ? -1 : 1;
    }
    if (words <= 0 && points + commas > 0) marks[column] = points >= commas ? '.' : ',';
  }
  return marks;
}

void require_valid(const TableFormat& format) {
  const auto separator = static_cast<signed char>(format.separator);
  if (separator < 0 || separator == '"' || separator == '\r' || separator == '\n') {
    throw InvalidArgument("a separator is an ASCII character other than a quote or a line end");
  }
  if (format.decimal != 0 && format.decimal != '.' && format.decimal != ',') {
    throw InvalidArgument("the decimal mark is '.' or ',', not '", format.decimal, "'");
  }
  if (format.header_line.value_or(0) < 0) {
    throw InvalidArgument("the header's line counts from 1, and 0 says that there is none");
  }
}

}  // namespace

TableLayout find_layout(std::string_view start, bool is_all, const TableFormat& format) {
  require_valid(format);
  Text text = {
      start, is_all, {.offset = start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0}};
  const char declared = declared_separator(text.line());
  if (declared != 0) text.skip_line();
  while (text.start.line < format.header_line.value_or(0) && text.start.offset < start.size()) {
    text.skip_line();
  }
  const char stated = format.separator != 0 ? format.separator : declared;
  TableLayout layout = {.separator = stated != 0 ? stated : find_separator(text)};

  std::vector<Sample> all = text.rows(layout.separator, kRowsForLayout);
  if (stated == 0 && layout.separator == ',' && all.size() > 1 && format.decimal != '.' &&
      (all[0].cells.size() == 1 || format.decimal == ',') &&
      is_one_column_of_commas(Samples(all).subspan(all[0].cells.size() == 1 ? 1 : 0))) {
    // Commas do not separate columns under a header that has none.
    layout.separator = ';';
    all = text.rows(layout.separator, kRowsForLayout);
  }
  if (all.empty() && is_all) throw FormatError("it holds no table");
  if (all.empty())
    throw FormatError("its first row passes the limit of ", kMaxTableRowBytes, " bytes");

  Samples rows = all;
  if (!format.header_line) rows = rows.subspan(count_title_rows(rows, format));
  const Sample& first = rows[0];
  const Role role = !format.header_line       ? role_of_first(rows, format)
                    : *format.header_line > 0 ? Role::Header
                                              : Role::Data;
  if (role == Role::Unclear) {
    throw FormatError("line ", first.start.line,
                      " has both numbers and words where numbers follow; set `.header_line` to ",
                      first.start.line, " if it names the columns, or to 0 if it is a row");
  }
  layout.has_header = role == Role::Header;
  layout.first_line = first.start.line;
  const bool starts_with_data = !layout.has_header && rows.size() == all.size();
  Place data = layout.has_header ? first.end : starts_with_data ? text.start : first.start;
  if (layout.has_header && rows.size() > 2 && starts_with_units(rows.subspan(1), format)) {
    layout.units_line = rows[1].start.line;
    data = rows[1].end;
  }
  layout.data_offset = data.offset;
  layout.data_line = data.line;

  // Separators at the ends of the lines make no column.
  size_t width = 0;
  for (const Sample& row : rows) width = std::max(width, std::min(row.extent, first.cells.size()));
  if (layout.has_header) layout.columns = first.cells;
  layout.columns.resize(width);
  layout.decimals = format.decimal != 0
                        ? std::vector<char>(width, format.decimal)
                        : find_decimals(rows.subspan(layout.has_header ? 1 : 0), width);
  const bool has_points = std::ranges::count(layout.decimals, '.') > 0;
  const bool has_commas = std::ranges::count(layout.decimals, ',') > 0;
  if (has_points != has_commas) layout.usual_decimal = has_points ? '.' : ',';
  return layout;
}

bool is_missing(std::string_view cell, const TableFormat& format) {
  if (cell.empty()) return true;
  if (format.missing) return std::ranges::find(*format.missing, cell) != format.missing->end();
  constexpr std::string_view kSpellings[] = {"na",   "n/a", "nan", "null", "none", "#n/a",
                                             "<na>", "\\n", "?",   "-",    "–",    "—"};
  return cell.size() <= 4 &&
         std::ranges::any_of(kSpellings, [&](auto spelling) { return spells(cell, spelling); });
}

}  // namespace weft::internal
