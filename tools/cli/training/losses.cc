#include "tools/cli/training/losses.h"

#include <algorithm>

#include "tools/cli/models/rescale.h"
#include "tools/cli/models/structure.h"
#include "weft/graph/evaluation/internal/predictions.h"
#include "weft/ops/math.h"
#include "weft/ops/structure.h"

namespace weft::cli {
namespace {

/// Also takes [batch, classes, 1, 1], as a convolution gives it, with one label per example,
/// and one-hot rows of integers.
struct ClassLoss {
  LossTerms build(Value output, Value labels) const {
    if (output.rank() > 2 && labels.rank() == 1) {
      output = reshape(output, {size_of(output, 0), size_of(output, 1)});
    }
    if (labels.type().sizes == output.type().sizes) labels = cast(labels, DType::F32);
    return CrossEntropy{}.build(output, labels);
  }
};

/// `loss` of errors that are measured in units of `deviations`.
struct RelativeLoss {
  Loss loss;
  std::vector<double> deviations;

  LossTerms build(Value output, Value labels) const {
    const Rescale shrink = Rescale{deviations, std::vector<double>(deviations.size())}.inverse();
    return loss.build(shrink.apply(output), shrink.apply(cast(labels, DType::F32)));
  }
};

bool is_one_hot(const std::vector<double>& values, int64_t width) {
  for (auto row = values.begin(); row != values.end(); row += width) {
    if (std::count(row, row + width, 0) != width - 1) return false;
  }
  return true;
}

Loss make_loss(const std::string& name, const GraphNode* last) {
  if (name == "cross-entropy") return ClassLoss{};
  if (name == "binary") return BinaryCrossEntropy{};
  Loss loss = name == "mse"   ? Loss(MeanSquaredError{})
              : name == "mae" ? Loss(MeanAbsoluteError{})
                              : Huber{};
  if (last == nullptr || last->vertex.type() != Rescale::kType) return loss;
  return RelativeLoss{loss, last->vertex.attributes().get<std::vector<double>>("factors")};
}

}  // namespace

std::string usual_loss(const ComputationGraph& graph, const NamedTensors::Entry& labels) {
  const Activation squash = internal::final_squash(graph, labels.name);
  if (squash == Activation::Softmax || squash == Activation::LogSoftmax) return "cross-entropy";
  const std::vector<double> values = labels.tensor.to_vector<double>();
  if (is_floating(labels.tensor.dtype())) {
    const bool are_shares = std::ranges::all_of(values, [](double x) { return x >= 0 && x <= 1; });
    return squash == Activation::Sigmoid && are_shares ? "binary" : "mse";
  }
  const TensorType& output =
      std::ranges::find(graph.outputs(), labels.name, &NamedType::name)->type;
  const int64_t width = width_of(output);
  const bool has_one_per_score = labels.tensor.rank() == output.rank() && output.rank() < 4 &&
                                 width > 1 && labels.tensor.shape()[-1] == width;
  return width == 1 || (has_one_per_score && !is_one_hot(values, width)) ? "binary"
                                                                         : "cross-entropy";
}

ChosenLosses choose_losses(const ComputationGraph& graph, const DataSource& data,
                           const std::string& name) {
  const auto tensors = tensors_of(graph);
  const Batch sample = read_sample(data, kSampledLabels);
  ChosenLosses chosen;
  for (const NamedTensors::Entry& labels : sample.labels) {
    const GraphTensor& output = tensors.at(labels.name);
    chosen.names.push_back(name.empty() ? usual_loss(graph, labels) : name);
    chosen.losses.push_back({labels.name, make_loss(chosen.names.back(), output.maker)});
  }
  return chosen;
}

}  // namespace weft::cli
