#include "tools/server/json_rows.h"

#include <set>

#include "tools/server/endpoints.h"
#include "weft/core/text/escaping.h"

namespace weft::server {
namespace {

/// Its numbers keep a row without values from being blank, and so from being passed over.
constexpr const char* kRowColumn = "request row";

std::string quoted_cell(std::string_view text) {
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell += '"';
}

std::string cell_of(const Json& value) {
  if (value.is_structured())
    throw InvalidArgument("a cell holds ", text::shortened(to_text(value)),
                          "; send tensors to /v2/models/NAME/infer");
  return value.is_null()     ? ""
         : value.is_string() ? quoted_cell(value.get<std::string>())
                             : to_text(value);
}

std::vector<std::string> find_columns(const Json& rows, const ComputationGraph& model) {
  const std::optional<TablePreprocessing>& table = model.metadata().table;
  std::vector<std::string> columns;
  if (rows[0].is_array()) {
    if (table && table->columns.size() != rows[0].size())
      throw InvalidArgument("a row has ", rows[0].size(), " values, but the model takes ",
                            table->columns.size(), " columns");
    for (size_t i = 0; i < rows[0].size(); ++i)
      columns.push_back(table ? table->columns[i].name : join_text("column ", i + 1));
    return columns;
  }
  // The members of an object have no order.
  if (!table && model.inputs().size() == 1 && rows[0].size() > 1)
    throw InvalidArgument("the model names no columns, so each row must be a list");
  std::set<std::string> names;
  for (const Json& row : rows) {
    if (!row.is_object()) throw InvalidArgument("the rows must be all objects or all lists");
    for (const auto& member : row.items()) names.insert(member.key());
  }
  return {names.begin(), names.end()};
}

std::string as_table(const Json& rows, const ComputationGraph& model, InputOptions& options) {
  const std::vector<std::string> columns = find_columns(rows, model);
  if (rows.size() * columns.size() > kMostJsonValues)
    throw Refusal(413, "the rows have more than ", kMostJsonValues, " cells");
  options.table = {.separator = ',', .decimal = '.', .encoding = "utf-8", .header_line = 1};
  if (options.id_column.empty()) options.id_column = kRowColumn;
  std::string table = kRowColumn;
  for (const std::string& column : columns) table += ',' + quoted_cell(column);
  for (int64_t number = 0; const Json& row : rows) {
    if (rows[0].is_array() && (!row.is_array() || row.size() != columns.size()))
      throw InvalidArgument("row ", number, " is no list of ", columns.size(), " values");
    table += join_text('\n', number++);
    for (size_t i = 0; i < columns.size(); ++i)
      table += ',' + cell_of(row.is_array() ? row[i] : row.value(columns[i], Json()));
  }
  return table += '\n';
}

std::string as_json_lines(const Json& rows, InputOptions& options) {
  if (rows.size() > kMostTexts) throw Refusal(413, "there are more than ", kMostTexts, " texts");
  options.text.layout = TextLayout::JsonLines;
  if (rows[0].is_string()) options.text.columns = {"text"};
  std::string lines;
  for (const Json& row : rows) lines += to_text(row.is_string() ? Json{{"text", row}} : row) + '\n';
  return lines;
}

}  // namespace

std::string rows_as_file(const Json& json, const ComputationGraph& model, InputOptions& options) {
  const Json& given = json.contains("rows") && json.at("rows").is_array() ? json.at("rows") : json;
  // A list of numbers is one row.
  const bool is_one = !given.is_array() || (!given.empty() && given[0].is_number());
  const Json alone = is_one ? Json::array({given}) : Json();
  const Json& rows = is_one ? alone : given;
  if (rows.empty()) throw InvalidArgument("there are no rows");

  return model.metadata().text ? as_json_lines(rows, options) : as_table(rows, model, options);
}

}  // namespace weft::server
