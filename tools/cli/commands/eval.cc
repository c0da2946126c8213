// weft eval: how well a model does on labelled examples.
#include <iostream>
#include <memory>

#include "tools/cli/options/data_options.h"
#include "tools/cli/options/model_options.h"
#include "tools/cli/output/files.h"
#include "tools/cli/output/json.h"
#include "tools/cli/training/adaptation.h"
#include "tools/cli/training/report.h"
#include "weft/serialization/model_file.h"

namespace weft::cli {
namespace {

struct Settings {
  std::string model;
  ExampleFlags data;
  int64_t batch = 0;
  std::optional<int64_t> worst;
  std::string report;
  bool json = false;
  bool quiet = false;
  MetadataFlags metadata;
  ComputeSettings compute;
};

Json with_measures(Json object, const std::vector<Measure>& measures) {
  for (const Measure& measure : measures) object[measure.key] = measure.value;
  return object;
}

Json to_json(const Findings& findings) {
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

void print_text(const Findings& findings, bool names_output) {
  Table summary = {{{"examples", grouped(findings.examples)}}, 1};
  if (names_output) summary.rows.insert(summary.rows.begin(), {"output", findings.output});
  for (const Measure& measure : findings.measures) {
    summary.rows.push_back({measure.title, measure.text()});
  }
  std::cout << aligned(summary);
  if (!findings.parts.empty()) std::cout << '\n' << aligned(findings.parts_table());
  if (!findings.mistakes.empty()) {
    std::cout << "\nworst mistakes\n" << aligned(findings.mistakes_table());
  }
}

void evaluate(Settings& settings) {
  const ExampleOptions options = settings.data.options();
  if (!settings.report.empty())
    require_output(settings.report, {settings.model, settings.data.path});
  ComputationGraph graph = load(settings.model);
  settings.metadata.apply(graph);
  settings.data.reading.apply(graph);
  const Examples examples = open_for(graph, settings.data.path, options);
  const int64_t usual_batch = examples.kind() == DataKind::Table ? 1024 : 32;
  const std::vector<Findings> findings =
      measure(graph, *examples.source(graph), examples.task(),
              {.batch_size = settings.batch > 0 ? settings.batch : usual_batch,
               .most_mistakes = settings.worst.value_or(10),
               .id_title = id_title(examples.kind(), options.id_column),
               .shows_progress = !settings.quiet});

  if (!settings.report.empty()) {
    save_report(settings.report, {.title = "Evaluation of " + settings.model,
                                  .facts = {{"Data", settings.data.path},
                                            {"Parameters", grouped(graph.num_parameters())}},
                                  .findings = findings});
  }
  if (settings.json) {
    Json json = to_json(findings[0]);
    for (size_t i = 1; i < findings.size(); ++i)
      json["other_outputs"].push_back(to_json(findings[i]));
    print_json(json);
  } else {
    for (const char* gap = ""; const Findings& one : findings) {
      std::cout << std::exchange(gap, "\n");
      print_text(one, findings.size() > 1);
    }
  }
  settings.data.reading.finish();
}

}  // namespace

Command eval_command() {
  const auto settings = std::make_shared<Settings>();
  Command command = {.name = "eval",
                     .summary = "Measure a model on labelled examples",
                     .example = "weft eval pets.onnx --data photos/test --report pets.html",
                     .options = {model_argument(&settings->model)},
                     .run = [settings] { evaluate(*settings); }};
  settings->data.attach(command);
  command.add_group(
      "Options",
      {{"--worst", "N", &settings->worst, "List this many mistakes (default: 10)"},
       {"--report", "FILE.html", &settings->report, "Also write a page with the confusion matrix"},
       {"--json", "", &settings->json, "Print one JSON object"},
       {"--batch", "N", &settings->batch,
        "Examples per call (default: 32, or 1024 rows of a table)"},
       {"-q,--quiet", "", &settings->quiet, "Show no progress"}});
  settings->compute.attach(command);
  settings->metadata.attach(command);
  return command;
}

}  // namespace weft::cli
