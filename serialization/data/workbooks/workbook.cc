#include "weft/serialization/data/workbooks/workbook.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "weft/core/error.h"
#include "weft/serialization/data/table.h"
#include "weft/serialization/data/workbooks/xml.h"

namespace weft::internal {
namespace {

constexpr std::string_view kMainPart = "xl/workbook.xml";
constexpr size_t kMostListed = 1 << 17;
constexpr size_t kMostSheets = 4096;
constexpr size_t kMostTextBytes = size_t{1} << 30;

void require_few(size_t count, size_t most, std::string_view what) {
  if (count > most) throw Unsupported("the workbook passes the limit of ", most, ' ', what);
}

/// The parts that the main one refers to, by their ids and by the last word of their types.
std::map<std::string, std::string> read_relations(const ZipReader& archive) {
  std::map<std::string, std::string> parts;
  const auto start = [&](const XmlElement& element) {
    if (element.name != "Relationship") return;
    const std::string_view target = element.attribute("Target");
    const std::string_view type = element.attribute("Type");
    const std::string part =
        target.starts_with('/') ? std::string(target.substr(1)) : join_text("xl/", target);
    parts[std::string(element.attribute("Id"))] = part;
    parts[std::string(type.substr(type.rfind('/') + 1))] = part;
    require_few(parts.size(), kMostListed, "parts");
  };
  read_xml(archive, "xl/_rels/workbook.xml.rels", {start});
  return parts;
}

std::vector<std::string> read_texts(const ZipReader& archive, const std::string& part) {
  std::vector<std::string> texts;
  RichText text;
  size_t bytes = 0;
  const auto end = [&](std::string_view name, std::string_view content) {
    text.end(name, content);
    if (name != "si") return;
    bytes += sizeof(std::string) + texts.emplace_back(text.take()).size();
    require_few(bytes, kMostTextBytes, "bytes of text");
  };
  read_xml(archive, part, {[&](const XmlElement& element) { text.start(element.name); }, end});
  return texts;
}

std::vector<CellStyle> read_styles(const ZipReader& archive, const std::string& part) {
  std::vector<CellStyle> styles;
  std::map<int64_t, CellStyle> formats;
  bool is_of_cells = false;
  const auto start = [&](const XmlElement& element) {
    is_of_cells |= element.name == "cellXfs";
    const int64_t id = parse_index(element.attribute("numFmtId"));
    if (element.name == "numFmt")
      formats.emplace(id, CellStyle::of_format(id, element.attribute("formatCode")));
    if (element.name == "xf" && is_of_cells)
      styles.push_back(formats.contains(id) ? formats[id] : CellStyle::of_format(id, ""));
    require_few(styles.size() + formats.size(), kMostListed, "styles");
  };
  read_xml(archive, part, {start, [&](std::string_view name, std::string_view) {
                             is_of_cells &= name != "cellXfs";
                           }});
  return styles;
}

}  // namespace

bool is_workbook(const std::filesystem::path& path) {
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_regular_file(path, ignored)) return false;
  return InputFile(path).kind() == FileKind::Zip &&
         std::ranges::count(ZipReader(path).members(), kMainPart, &ZipReader::Member::name) > 0;
}

Workbook::Workbook(const std::filesystem::path& path) : archive(path) {
  std::map<std::string, std::string> parts = read_relations(archive);
  const auto start = [&](const XmlElement& element) {
    const std::string_view epoch = element.attribute("date1904");
    counts_from_1904 |= element.name == "workbookPr" && (epoch == "1" || epoch == "true");
    if (element.name != "sheet") return;
    const std::string_view state = element.attribute("state");
    sheets.push_back({std::string(element.attribute("name")),
                      parts[std::string(element.attribute("id"))],
                      state == "hidden" || state == "veryHidden"});
    require_few(sheets.size(), kMostSheets, "sheets");
  };
  read_xml(archive, kMainPart, {start});
  texts = read_texts(archive, parts["sharedStrings"]);
  styles = read_styles(archive, parts["styles"]);
}

void RichText::end(std::string_view element, std::string_view text) {
  if (element == "t" && !is_reading_) text_ += text;
  is_reading_ &= element != "rPh";
  require_few(text_.size(), kMaxTableRowBytes, "bytes in a cell");
}

std::string RichText::take() {
  constexpr std::string_view kCarriageReturn = "_x000D_";
  std::string text;
  for (std::string_view rest = text_; !rest.empty();) {
    const size_t end = std::min(rest.find(kCarriageReturn), rest.size());
    text += rest.substr(0, end);
    rest.remove_prefix(std::min(end + kCarriageReturn.size(), rest.size()));
  }
  text_.clear();
  return text;
}

int64_t parse_index(std::string_view digits) {
  int64_t index = -1;
  const char* const end = std::to_address(digits.end());
  return std::from_chars(std::to_address(digits.begin()), end, index).ptr == end ? index : -1;
}

}  // namespace weft::internal
