#include "weft/tools/tasks/losses.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "weft/core/text/wording.h"
#include "weft/graph/evaluation/predictions.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/targets.h"
#include "weft/graph/training/named_loss.h"
#include "weft/graph/wiring.h"
#include "weft/ops/math.h"
#include "weft/ops/structure.h"
#include "weft/serialization/data/arrays/stored_array.h"
#include "weft/serialization/data/name_index.h"
#include "weft/tools/tasks/sampling.h"

namespace weft::tasks {
namespace {

/// Also takes [batch, classes, 1, 1], as a convolution gives it, with one label per example,
/// and one-hot rows of integers.
struct ClassLoss {
  LossTerms build(Value output, Value labels) const {
    if (output.rank() > 2 && labels.rank() == 1) {
      output = reshape(output, {size_of(output, 0), size_of(output, 1)});
    }
    if (labels.type().sizes == output.type().sizes) labels = cast(labels, DType::F32);
    CrossEntropy loss;
    if (labels.rank() > 1) loss.ignored_label = internal::kIgnoredLabel;
    return loss.build(output, labels);
  }
};

/// Whether each row adds up to 1, as one-hot rows do.
bool are_distributions(const std::vector<double>& values, int64_t width) {
  for (auto row = values.begin(); row != values.end(); row += width) {
    if (std::abs(std::accumulate(row, row + width, 0.0) - 1) > 1e-2) return false;
  }
  return true;
}

using LabelTest = std::function<bool(const std::vector<double>&)>;

/// Whether `holds` is true of the output's labels in every batch.
bool all_labels(const ComputationGraph& graph, const DataSource& data, const std::string& output,
                const LabelTest& holds) {
  const internal::UsualLayout usual(graph, output);
  for (int64_t first = 0; first < data.size(); first += kSampledLabels) {
    std::vector<int64_t> rows(std::min(kSampledLabels, data.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    if (!holds(usual(data.read(rows, Random(0)).labels.at(output)).to_vector<double>()))
      return false;
  }
  return true;
}

/// Whole numbers are meant as classes, and the loss names those that a sigmoid cannot give.
bool are_shares_or_classes(const std::vector<double>& values) {
  return std::ranges::all_of(values,
                             [](double x) { return (x >= 0 && x <= 1) || x == std::floor(x); });
}

/// The same choices under the names of outputs, where they are under those of columns.
std::map<std::string, std::string> by_output(const std::map<std::string, std::string>& choices,
                                             const ComputationGraph& graph,
                                             const std::vector<std::string>& outputs) {
  std::map<std::string, std::string> found;
  for (const auto& choice : choices) {
    const auto output = std::ranges::find_if(outputs, [&](const std::string& name) {
      return name == choice.first || internal::column_key(internal::target_of(graph, name).name) ==
                                         internal::column_key(choice.first);
    });
    if (output == outputs.end())
      throw UsageError("`.loss` names '", choice.first, "', but the labels are for ",
                       text::quoted_list(outputs));
    found[*output] = choice.second;
  }
  return found;
}

}  // namespace

bool are_classes(const Batch& sample, const NamedTensors::Entry& labels, Task task) {
  const bool is_first = labels.name == sample.labels.begin()->name;
  return !is_floating(labels.tensor.dtype()) || (is_first && task == Task::Classification);
}

std::string usual_loss(const ComputationGraph& graph, const DataSource& data,
                       const NamedTensors::Entry& labels, bool has_classes) {
  const Activation squash = internal::final_squash(graph, labels.name);
  if (squash == Activation::Softmax || squash == Activation::LogSoftmax) return "cross-entropy";
  const Tensor usual = internal::UsualLayout(graph, labels.name)(labels.tensor);
  if (!has_classes) {
    return squash == Activation::Sigmoid &&
                   all_labels(graph, data, labels.name, are_shares_or_classes)
               ? "binary"
               : "mse";
  }
  const TensorType& output =
      std::ranges::find(graph.outputs(), labels.name, &NamedType::name)->type;
  const int64_t width = internal::width_of(graph, labels.name);
  const bool has_one_per_score =
      usual.rank() == output.rank() && output.rank() < 4 && width > 1 && usual.shape()[-1] == width;
  if (!has_one_per_score) return width == 1 ? "binary" : "cross-entropy";
  const auto add_up = [width](const std::vector<double>& values) {
    return are_distributions(values, width);
  };
  return squash != Activation::Sigmoid && all_labels(graph, data, labels.name, add_up)
             ? "cross-entropy"
             : "binary";
}

bool may_lack_labels(const ComputationGraph& graph) {
  return internal::targets_of(graph).size() > 1;
}

ChosenLosses choose_losses(const ComputationGraph& graph, const DataSource& data, Task task,
                           const TrainingOptions& options) {
  const Batch sample = read_sample(data, kSampledLabels);
  const std::map<std::string, std::string> asked =
      by_output(options.target_losses, graph, sample.labels.names());
  ChosenLosses chosen;
  for (const NamedTensors::Entry& labels : sample.labels) {
    const std::string& output = labels.name;
    const std::string& name = asked.contains(output) ? asked.at(output) : options.loss;
    const std::string noted = internal::notes_on(graph, output).loss;
    const std::string& loss = chosen.names.emplace_back(
        !name.empty()    ? name
        : !noted.empty() ? noted
                         : usual_loss(graph, data, labels, are_classes(sample, labels, task)));
    chosen.losses.push_back({output, loss == "cross-entropy" ? ClassLoss{}
                                     : loss == noted ? internal::noted_loss(graph, output)
                                                     : internal::named_loss(graph, output, loss)});
    chosen.losses.back().skips_missing = may_lack_labels(graph);
  }
  return chosen;
}

void note_losses(ComputationGraph& graph, const ChosenLosses& chosen) {
  Metadata metadata = graph.metadata();
  for (size_t i = 0; i < chosen.names.size(); ++i) {
    const std::string& output = chosen.losses[i].output;
    internal::OutputNotes notes = internal::notes_on(graph, output);
    const bool has_tags = chosen.names[i] == "binary" && internal::width_of(graph, output) > 1;
    if (!has_tags && notes.loss != "binary") continue;
    notes.loss = chosen.names[i];
    internal::set_notes(metadata, output, notes);
  }
  graph.set_metadata(std::move(metadata));
}

}  // namespace weft::tasks
