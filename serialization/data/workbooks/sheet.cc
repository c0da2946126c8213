#include "weft/serialization/data/workbooks/sheet.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/core/text/escaping.h"
#include "weft/serialization/data/name_index.h"
#include "weft/serialization/data/tables/numbers.h"
#include "weft/serialization/data/workbooks/workbook.h"
#include "weft/serialization/data/workbooks/xml.h"
#include "weft/serialization/io/spool.h"

namespace weft::internal {
namespace {

// The first two are Excel's own.
constexpr int64_t kMostSheetRows = 1 << 20;
constexpr int64_t kMostSheetColumns = 1 << 14;
constexpr int64_t kMostSheetBytes = int64_t{1} << 30;

/// The rows that are not empty. They are filled up to one width as they are read.
class SheetText final : public TextSource {
 public:
  void add_row(int64_t number, int64_t cells, std::string_view text) {
    spool_.append(text);
    rows_.push_back({number, cells, spool_.size()});
    width_ = std::max(width_, cells);
    if (spool_.size() + number * width_ > kMostSheetBytes)
      throw Unsupported("as text it passes the limit of ", kMostSheetBytes, " bytes");
  }

  bool is_empty() const { return rows_.empty(); }
  bool is_table() const { return rows_.size() > 1 && width_ > 1; }

  bool append_to(std::string& text) override {
    if (next_ == rows_.size()) return false;
    const auto [number, cells, end] = rows_[next_];
    if (++line_ < number) {
      text += "\"\"";
      text.append(width_ - 1, kSheetSeparator);
    } else {
      const int64_t start = next_ == 0 ? 0 : rows_[next_ - 1].end;
      ++next_;
      text.resize(text.size() + end - start);
      spool_.read(start, end - start, &text[text.size() - (end - start)]);
      text.append(width_ - cells, kSheetSeparator);
    }
    text += '\n';
    return true;
  }

 private:
  struct Line {
    int64_t number;
    int64_t cells;
    int64_t end;
  };

  Spool spool_;
  std::vector<Line> rows_;
  int64_t width_ = 0;
  size_t next_ = 0;
  int64_t line_ = 0;
};

/// Line ends become spaces, so that the lines of the text count as the rows do.
std::string quoted_cell(std::string_view text) {
  std::string cell = "\"";
  for (const char letter : text) {
    cell.append(letter == '"' ? 2 : 1, letter == '\n' || letter == '\r' ? ' ' : letter);
  }
  return text.empty() ? "" : cell + '"';
}

class SheetParser {
 public:
  SheetParser(const Workbook& book, char decimal, SheetText& out)
      : book_(book), decimal_(decimal), out_(out) {}

  void start(const XmlElement& element) {
    inline_text_.start(element.name);
    if (element.name == "row") {
      const std::string_view stated = element.attribute("r");
      advance(row_, stated.empty() ? row_ + 1 : parse_index(stated), kMostSheetRows);
      column_ = filled_ = 0;
      line_.clear();
    } else if (element.name == "c") {
      advance(column_, column_of(element.attribute("r")), kMostSheetColumns);
      cell_ = {std::string(element.attribute("t")), parse_index(element.attribute("s"))};
    } else if (element.name == "f") {
      cell_.has_formula = true;
    }
  }

  void end(std::string_view name, std::string_view text) {
    inline_text_.end(name, text);
    if (name == "v") cell_.value = text;
    if (name == "is") cell_.value = inline_text_.take();
    if (name == "c") add_cell(cell_text());
    if (name == "row" && filled_ > 0) out_.add_row(row_, std::exchange(filled_, 0), line_);
  }

 private:
  struct Cell {
    std::string type;
    int64_t style = 0;
    std::string value;
    bool has_formula = false;
  };

  [[noreturn]] void refuse(std::string_view fault) const {
    throw FormatError("row ", row_, ", column ", column_, ": ", fault);
  }

  void advance(int64_t& position, int64_t next, int64_t last) const {
    if (next <= position || next > last) refuse("the next cell is out of order or out of range");
    position = next;
  }

  /// From 1, for an address such as "AB12".
  int64_t column_of(std::string_view address) const {
    int64_t column = 0;
    for (const char letter : address.substr(0, 4)) {
      if (letter >= 'A' && letter <= 'Z') column = column * 26 + (letter - 'A' + 1);
    }
    return column == 0 ? column_ + 1 : column;
  }

  std::string cell_text() const {
    const auto& [type, style_index, value, has_formula] = cell_;
    if (value.empty() && has_formula && type != "str")
      refuse("the formula was never computed; open the workbook in a spreadsheet, and save it");
    if (value.empty()) return "";
    if (type == "b") return value == "0" ? "FALSE" : "TRUE";
    if (type == "s") {
      const int64_t index = parse_index(value);
      if (index < 0 || index >= std::ssize(book_.texts)) refuse("the workbook lacks its text");
      return quoted_cell(book_.texts[index]);
    }
    const std::optional<double> number =
        type.empty() || type == "n" ? parse_number(value, '.') : std::nullopt;
    if (!number) return quoted_cell(value);
    const bool has_style = style_index >= 0 && style_index < std::ssize(book_.styles);
    const CellStyle style = has_style ? book_.styles[style_index] : CellStyle();
    return style.is_date ? date_text(*number, book_.counts_from_1904)
                         : number_text(*number, style, decimal_);
  }

  void add_cell(const std::string& text) {
    if (text.empty()) return;
    if (row_ == 0 || column_ <= filled_) refuse("the cell lies outside a row");
    line_.append(column_ - std::max<int64_t>(filled_, 1), kSheetSeparator);
    line_ += text;
    filled_ = column_;
    if (std::ssize(line_) > kMaxTableRowBytes)
      refuse(join_text("the row passes the limit of ", kMaxTableRowBytes, " bytes"));
  }

  const Workbook& book_;
  char decimal_;
  SheetText& out_;
  int64_t row_ = 0;
  int64_t column_ = 0;
  /// The last column that `line_` holds.
  int64_t filled_ = 0;
  std::string line_;
  Cell cell_;
  RichText inline_text_;
};

std::unique_ptr<SheetText> read_sheet(const Workbook& book, const Workbook::Sheet& sheet,
                                      const TableFormat& format) {
  auto text = std::make_unique<SheetText>();
  SheetParser parser(book, format.decimal != 0 ? format.decimal : '.', *text);
  with_context([&] { return "sheet " + text::excerpt(sheet.name); },
               [&] {
                 if (!read_xml(book.archive, sheet.part,
                               {std::bind_front(&SheetParser::start, &parser),
                                std::bind_front(&SheetParser::end, &parser)})) {
                   throw FormatError("the workbook lacks its cells");
                 }
               });
  return text;
}

}  // namespace

std::unique_ptr<TextSource> open_sheet(const std::filesystem::path& path,
                                       const TableFormat& format) {
  const Workbook book(path);
  std::vector<std::string> names(book.sheets.size());
  std::ranges::transform(book.sheets, names.begin(), &Workbook::Sheet::name);
  if (!format.sheet.empty()) {
    int64_t index = NameIndex(names, column_key).find(format.sheet);
    if (index < 0) index = std::max<int64_t>(parse_index(format.sheet), 0) - 1;
    if (index < 0 || index >= std::ssize(names))
      throw InvalidArgument("`.sheet` is '", format.sheet, "', but its sheets are ", listed(names));
    return read_sheet(book, book.sheets[index], format);
  }
  // Notes beside a table do not count, but a lone column does if there is nothing else.
  std::unique_ptr<SheetText> best;
  bool has_rival = false;
  for (const Workbook::Sheet& sheet : book.sheets) {
    if (has_rival && best->is_table()) break;
    std::unique_ptr<SheetText> text = sheet.is_hidden ? nullptr : read_sheet(book, sheet, format);
    if (!text || text->is_empty() || (best && best->is_table() && !text->is_table())) continue;
    has_rival = best && best->is_table() == text->is_table();
    best = std::move(text);
  }
  if (has_rival)
    throw FormatError("it holds several tables; say which of ", listed(names), " with `.sheet`");
  if (!best) throw FormatError("it holds no table");
  return best;
}

}  // namespace weft::internal
