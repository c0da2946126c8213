#include "weft/serialization/data/table.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ostream>

#include "weft/serialization/data/tables/table_input.h"

namespace weft {
namespace {

/// Whether a spreadsheet could take the text for a formula. A signed number is only itself.
bool is_formula(std::string_view cell) {
  if (cell.starts_with('\t') || cell.starts_with('\r')) return true;
  cell.remove_prefix(std::min(cell.find_first_not_of(" \t\r\n"), cell.size()));
  if (cell.starts_with('+') || cell.starts_with('-')) {
    return cell.find_first_not_of("0123456789.,", 1) != std::string_view::npos;
  }
  constexpr std::string_view kStarts[] = {"=", "@", "＝", "＠", "＋", "－"};
  return std::ranges::any_of(kStarts, [&](auto start) { return cell.starts_with(start); });
}

template <typename Number>
void append_number(std::string& row, Number number) {
  std::array<char, 32> digits{};
  row.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

}  // namespace

struct TableReader::State : internal::TableInput {
  using TableInput::TableInput;

  size_t checked(size_t column) const {
    if (column >= std::min(row().cells.size(), schema().columns().size())) {
      throw OutOfRange(schema().name(), ": the row that was read has no column ", column);
    }
    return column;
  }
};

TableReader::TableReader(const std::filesystem::path& path, const TableFormat& format)
    : state_(std::make_unique<State>(path, format)) {}
TableReader::TableReader(TableReader&&) noexcept = default;
TableReader& TableReader::operator=(TableReader&&) noexcept = default;
TableReader::~TableReader() = default;

bool TableReader::has_header() const { return state_->schema().layout().has_header; }

const std::vector<std::string>& TableReader::columns() const { return state_->schema().columns(); }

std::optional<size_t> TableReader::find(std::string_view name) const {
  return state_->schema().find(name);
}

bool TableReader::next() { return state_->next(); }

int64_t TableReader::line() const { return state_->row().line; }

std::string_view TableReader::text(size_t column) const {
  return state_->row().cells[state_->checked(column)];
}

bool TableReader::is_missing(size_t column) const {
  return state_->schema().is_missing(text(column));
}

std::optional<double> TableReader::number(size_t column) {
  return state_->schema().number(state_->row(), state_->checked(column));
}

TableWriter::TableWriter(std::ostream& out, char separator) : out_(out), separator_(separator) {}

TableWriter& TableWriter::text(std::string_view cell) {
  start_cell();
  // Every usual separator is quoted, since a spreadsheet may be set to split at any of them.
  const bool needs_quotes = cell.find_first_of(",;\t\"\r\n") != std::string_view::npos ||
                            cell.find(separator_) != std::string_view::npos ||
                            cell.starts_with(' ') || cell.ends_with(' ');
  if (needs_quotes) row_ += '"';
  if (is_formula(cell)) row_ += '\'';
  for (const char letter : cell) {
    if (letter == '"') row_ += '"';
    row_ += letter;
  }
  if (needs_quotes) row_ += '"';
  return *this;
}

TableWriter& TableWriter::number(double cell) {
  start_cell();
  append_number(row_, cell);
  return *this;
}

TableWriter& TableWriter::number(float cell) {
  start_cell();
  append_number(row_, cell);
  return *this;
}

TableWriter& TableWriter::whole_number(int64_t cell) {
  start_cell();
  append_number(row_, cell);
  return *this;
}

TableWriter& TableWriter::whole_number(uint64_t cell) {
  start_cell();
  append_number(row_, cell);
  return *this;
}

void TableWriter::end_row() {
  if (is_row_started_ && row_.empty()) row_ = "\"\"";
  row_ += '\n';
  out_.write(row_.data(), std::ssize(row_));
  row_.clear();
  is_row_started_ = false;
}

void TableWriter::start_cell() {
  if (std::exchange(is_row_started_, true)) row_ += separator_;
}

}  // namespace weft
