#include "weft/serialization/data/tables/table_input.h"

#include <algorithm>

#include "weft/core/system/log.h"
#include "weft/serialization/data/text/text_stream.h"
#include "weft/serialization/data/workbooks/sheet.h"
#include "weft/serialization/data/workbooks/workbook.h"

namespace weft::internal {
namespace {

constexpr size_t kSampleBytes = size_t{1} << 18;
constexpr int64_t kSampleLines = 16;
constexpr auto kMaxRowBytes = static_cast<size_t>(kMaxTableRowBytes);

std::string name_of(const std::filesystem::path& path) {
  return path == "-" ? "standard input" : path.empty() ? "\"\"" : path.string();
}

int64_t count_lines(std::string_view text) {
  return std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

/// For a workbook, this also sets the format's separator.
std::unique_ptr<TextSource> open_text(const std::filesystem::path& path, TableFormat& format) {
  if (is_workbook(path)) {
    format.separator = kSheetSeparator;
    return open_sheet(path, format);
  }
  if (!format.sheet.empty()) throw InvalidArgument("`.sheet` is set, but this is no workbook");
  return std::make_unique<TextStream>(path, format.encoding);
}

}  // namespace

TableInput::TableInput(const std::filesystem::path& path, const TableFormat& format)
    : schema_(read_start(path, format)), splitter_(schema_.layout().separator) {
  offset_ = schema_.layout().data_offset;
  line_ = schema_.layout().data_line;
  if (const int64_t line = schema_.layout().units_line; line > 0)
    log_message(LogLevel::Warning, schema_.place(line), ": it holds units, and is left out");
}

TableSchema TableInput::read_start(const std::filesystem::path& path, TableFormat format) {
  std::string name = name_of(path);
  stream_ = with_context([&] { return name; }, [&] { return open_text(path, format); });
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
                          [&] { return stream_->append_to(text_); });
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
    if (row_.cells.size() == 1 && row_.cells[0] == "\x1a") continue;
    if (row_.extent() == 0) {
      const bool has_cells = row_.cells.size() > 1 || rest.starts_with('"');
      if (!keeps_empty_rows_ || !has_cells || !has_more_cells()) continue;
      row_.cells.assign(schema_.columns().size(), "");
      return true;
    }
    sees_more_cells_ = false;
    if (row_.cells.size() != schema_.columns().size()) fit_row_to_columns();
    return true;
  }
  row_.cells.clear();
  return false;
}

/// Spreadsheets leave rows of empty cells below a table, so it passes over all of those.
bool TableInput::has_more_cells() {
  const std::string blanks = join_text(" \t\r\n\"\x1a", schema_.layout().separator);
  for (size_t seen = 0; !sees_more_cells_;) {
    sees_more_cells_ = text_.find_first_not_of(blanks, offset_ + seen) != std::string::npos;
    seen = text_.size() - offset_;
    if (sees_more_cells_) break;
    if (is_all_) {
      offset_ = text_.size();
      return false;
    }
    read_more(schema_.name());
  }
  return true;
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
