#include "weft/tools/tasks/output/evaluation_text.h"

#include "weft/core/text/escaping.h"
#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"
#include "weft/tools/tasks/output/json.h"

namespace weft::tasks {
namespace {

Json with_measures(Json object, const std::vector<Measure>& measures) {
  for (const Measure& measure : measures) object[measure.key] = measure.value;
  return object;
}

Json findings_json(const Findings& findings) {
  const bool has_classes = findings.task == Task::Classification;
  Json object = with_measures({{"output", findings.output},
                               {"task", has_classes ? "classification" : "regression"},
                               {"examples", findings.examples}},
                              findings.measures);
  Json parts = Json::array();
  for (const auto& [name, examples, measures] : findings.parts) {
    parts.push_back(with_measures({{"name", name}, {"examples", examples}}, measures));
  }
  object[has_classes ? "classes" : "columns"] = parts;
  if (has_classes) object["confusion_matrix"] = findings.confusion;
  const auto value = [&](const std::string& text) {
    return has_classes ? Json(text) : Json::parse(text);
  };
  Json mistakes = Json::array();
  for (const auto& [id, label, prediction] : findings.mistakes) {
    mistakes.push_back({{"id", id}, {"label", value(label)}, {"predicted", value(prediction)}});
  }
  object["worst_mistakes"] = mistakes;
  return object;
}

std::string findings_text(const Findings& findings, bool names_output) {
  text::Table summary = {{{"examples", text::grouped(findings.examples)}}, 1};
  if (names_output) summary.rows.insert(summary.rows.begin(), {"output", findings.output});
  for (const Measure& measure : findings.measures)
    summary.rows.push_back({measure.title, measure.text()});
  std::string lines = text::aligned(summary);
  if (!findings.parts.empty()) lines += '\n' + text::aligned(parts_table(findings));
  if (!findings.mistakes.empty())
    lines += "\nworst mistakes\n" + text::aligned(mistakes_table(findings));
  return lines;
}

}  // namespace

text::Table parts_table(const Findings& findings) {
  text::Table table = {{{findings.task == Task::Classification ? "class" : "column", "examples"}},
                       1};
  for (const Measure& measure : findings.parts.at(0).measures)
    table.rows[0].push_back(measure.title);
  for (const Findings::Part& part : findings.parts) {
    text::Row& row = table.rows.emplace_back(text::Row{part.name, text::grouped(part.examples)});
    for (const Measure& measure : part.measures) row.push_back(measure.text());
  }
  return table;
}

text::Table mistakes_table(const Findings& findings) {
  text::Table table = {{{findings.id_title, "label", "predicted"}},
                       findings.task == Task::Regression ? 1 : SIZE_MAX};
  for (const auto& [id, label, prediction] : findings.mistakes)
    table.rows.push_back({id, label, prediction});
  return table;
}

std::string to_string(const Evaluation& evaluation) {
  std::string lines;
  for (const Findings& findings : evaluation.outputs) {
    lines += (lines.empty() ? "" : "\n") + findings_text(findings, evaluation.outputs.size() > 1);
  }
  return lines;
}

std::string headline(const Evaluation& evaluation) {
  std::string lines;
  for (const Findings& findings : evaluation.outputs) {
    if (evaluation.outputs.size() > 1) lines += text::printable(findings.output) + ": ";
    const Measure& main = findings.measures.at(0);
    lines += join_text(main.title, ' ', main.text(), " on ", text::grouped(findings.examples), ' ',
                       text::printable(evaluation.subject), '\n');
  }
  return lines;
}

std::string to_json(const Evaluation& evaluation) {
  const std::vector<Findings>& outputs = evaluation.outputs;
  Json json = outputs.empty() ? Json::object() : findings_json(outputs[0]);
  for (size_t i = 1; i < outputs.size(); ++i)
    json["other_outputs"].push_back(findings_json(outputs[i]));
  return json_document(json);
}

}  // namespace weft::tasks
