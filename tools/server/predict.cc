// The plain endpoint: what `weft run` does, for the body of a request.
#include <algorithm>
#include <charconv>
#include <sstream>

#include "tools/server/endpoints.h"
#include "tools/server/json_rows.h"
#include "weft/core/text/escaping.h"

namespace weft::server {
namespace {

tasks::PredictionOptions read_query(const Settings& query) {
  tasks::PredictionOptions options;
  for (const auto& parameter : query) {
    const std::string &name = parameter.first, &given = parameter.second;
    const auto refuse = [&](std::string_view wanted) {
      throw InvalidArgument("the parameter ", text::excerpt(join_text(name, '=', given)),
                            " is not ", wanted);
    };
    if (name == "top") {
      if (std::from_chars(given.data(), given.data() + given.size(), options.top).ptr !=
              given.data() + given.size() ||
          options.top < 1)
        refuse("a positive number");
    } else if (name == "values") {
      options.values_only = given != "false" && given != "0";
    } else if (name == "id") {
      options.input.id_column = given;
    } else if (name == "text") {
      options.input.text.columns = {given};
    } else if (name == "encoding") {
      options.input.table.encoding = given;
    } else if (name == "separator" || name == "decimal") {
      if (given.size() != 1) refuse("one character");
      (name == "decimal" ? options.input.table.decimal : options.input.table.separator) = given[0];
    } else {
      refuse("one of top, values, id, text, encoding, separator and decimal");
    }
  }
  return options;
}

bool is_json(const Request& request) {
  const std::string_view type = request.header("content-type");
  if (type.starts_with("application/json") || type.starts_with("text/"))
    return type.starts_with("application/json");
  const size_t start = request.body.find_first_not_of(" \t\r\n");
  return start != std::string::npos && (request.body[start] == '[' || request.body[start] == '{');
}

TextLayout layout_of(const Request& request, const ComputationGraph& graph) {
  const std::string_view type = request.header("content-type");
  const bool has_columns = graph.metadata().text && !graph.metadata().text->columns.empty();
  if (request.query.contains("text") || type.starts_with("text/csv")) return TextLayout::Table;
  return has_columns && !type.starts_with("text/plain") ? TextLayout::Table : TextLayout::Lines;
}

void require_modest_file(std::string_view body, bool is_text) {
  if (body.starts_with("\x1f\x8b") || body.starts_with("PK\3\4"))
    throw Refusal(415, "the body is compressed; send a workbook as CSV, and arrays as .npy");
  if (is_text &&
      std::max(std::ranges::count(body, '\n'), std::ranges::count(body, '\r')) > kMostTexts + 1)
    throw Refusal(413, "the body has more than ", kMostTexts, " lines");
}

}  // namespace

Reply predict(const Served& model, const Request& request) {
  const ComputationGraph& graph = model.service.graph();
  if (model.service.generates())
    throw Unsupported("the model generates text; use /v1/chat/completions or /v1/completions");
  if (request.body.empty())
    throw InvalidArgument("the body is empty; send a picture, CSV or JSON rows");
  tasks::PredictionOptions options = read_query(request.query);
  const bool shows_ids = !options.input.id_column.empty();
  std::istringstream lines;
  if (is_json(request)) {
    if (graph.metadata().image)
      throw InvalidArgument("the model takes a picture; send its file as the body");
    const std::string file = rows_as_file(parse_json(request.body), graph, options.input);
    lines.str(with_context(
        [&] {
          return graph.metadata().text ? "with a line for each row"
                                       : "as a table whose line 2 is the first row";
        },
        [&] { return model.service.predict(file, options); }));
  } else {
    require_modest_file(request.body, graph.metadata().text.has_value());
    options.input.text.layout = layout_of(request, graph);
    lines.str(model.service.predict(request.body, options));
  }
  std::string rows;
  for (std::string line; std::getline(lines, line);) {
    auto row = nlohmann::ordered_json::parse(line);
    // The first is the row's place in the file.
    if (!shows_ids && row.size() > 1) row.erase(row.begin());
    rows += (rows.empty() ? "" : ",") + row.dump();
  }
  return {join_text(R"({"predictions":[)", rows, "]}")};
}

}  // namespace weft::server
