#include "weft/tools/tasks/evaluation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "weft/core/text/wording.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/wiring.h"
#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/judges.h"
#include "weft/tools/tasks/losses.h"
#include "weft/tools/tasks/measuring.h"
#include "weft/tools/tasks/row_progress.h"
#include "weft/tools/tasks/sampling.h"
#include "weft/tools/tasks/text/language_judge.h"
#include "weft/tools/tasks/text/text_training.h"

namespace weft::tasks {

std::string Measure::text() const {
  if (std::isnan(value)) return "-";
  if (is_share) return text::percent(value, 2);
  return std::abs(value) >= 0.1 && std::abs(value) <= 1 ? text::fixed(value, 4)
                                                        : text::rounded(value, 4);
}

double Findings::value(std::string_view key) const {
  std::vector<std::string> keys;
  for (const Measure& measure : measures) {
    if (measure.key == key) return measure.value;
    keys.push_back(measure.key);
  }
  throw InvalidArgument("there is no measure '", key, "' among ", text::quoted_list(keys));
}

double Evaluation::value(std::string_view key) const {
  if (outputs.empty()) throw InvalidArgument("nothing was evaluated, so there is no '", key, "'");
  return outputs[0].value(key);
}

Examples open_for(const ComputationGraph& graph, const std::filesystem::path& path,
                  ExampleOptions options, Notes& notes) {
  Examples examples(path, graph, options);
  const TensorType& output = graph.outputs()[0].type;
  const bool gives_quantity =
      output.rank() <= 2 && internal::width_of(output) == 1 && graph.metadata().class_names.empty();
  if (gives_quantity && !options.task && examples.kind() != DataKind::Pictures &&
      examples.class_names().size() > 2 && std::filesystem::is_regular_file(path)) {
    options.task = Task::Regression;
    examples = Examples(path, graph, options);
    notes.emplace_back("the model gives one number, so the labels count as quantities");
  }
  return examples;
}

std::string id_title(DataKind kind, const std::string& id_column) {
  if (kind == DataKind::Table || kind == DataKind::Text)
    return id_column.empty() ? "line" : id_column;
  return kind == DataKind::Pictures ? "file" : "row";
}

Evaluation measure(const ComputationGraph& graph, const Examples& examples,
                   const ExampleSource& source, const MeasuringOptions& options) {
  const std::string title = id_title(examples.kind(), options.data.id_column);
  const int64_t usual_size = !examples.has_own_labels()           ? language_batch_size(source)
                             : examples.kind() == DataKind::Table ? 1024
                                                                  : 32;
  const int64_t batch_size = options.batch_size > 0 ? options.batch_size : usual_size;
  std::vector<Findings> findings;
  std::vector<std::unique_ptr<Judge>> judges;
  for (const Batch sample = read_sample(source, kSampledLabels);
       const NamedTensors::Entry& labels : sample.labels) {
    findings.push_back({.output = labels.name, .id_title = title});
    judges.push_back(!examples.has_own_labels()
                         ? language_judge()
                         : judge_for(graph, labels, are_classes(sample, labels, examples.task()),
                                     source, options.mistakes));
  }

  AnyBatchModel model(graph, options.compile);
  RowProgress progress(options.progress, source.size());
  for (int64_t first = 0; first < source.size(); first += batch_size) {
    std::vector<int64_t> rows(std::min(batch_size, source.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    const Batch batch = source.read(rows, Random(0));
    const auto place = [&] {
      return join_text("the batch that starts at ", title, ' ', source.id(first));
    };
    with_context(place, [&] {
      const Model::MaskedOutputs results = model.run(batch.inputs, true);
      for (size_t i = 0; i < judges.size(); ++i) {
        const std::string& name = findings[i].output;
        const Tensor* mask = results.masks.find(name);
        const internal::UsualLayout usual(graph, name);
        judges[i]->add(usual(results.outputs.at(name)), usual(batch.labels.at(name)),
                       mask != nullptr ? std::optional(*mask) : std::nullopt);
      }
    });
    progress.advance(std::ssize(rows));
  }
  for (size_t i = 0; i < judges.size(); ++i) judges[i]->conclude(source, findings[i]);
  return {.outputs = std::move(findings), .notes = model.notes()};
}

Evaluation evaluate(const ComputationGraph& model, const std::filesystem::path& data,
                    const MeasuringOptions& options) {
  if (options.batch_size < 0 || options.mistakes < 0) {
    throw UsageError("neither `.batch_size` nor `.mistakes` may be negative");
  }
  Notes notes;
  const Examples examples = open_for(model, data, options.data, notes);
  Evaluation evaluation = measure(model, examples, *examples.source(model), options);
  evaluation.notes.insert(evaluation.notes.begin(), notes.begin(), notes.end());
  return evaluation;
}

}  // namespace weft::tasks
