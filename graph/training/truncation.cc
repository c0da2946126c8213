// Cuts sequences for truncated backpropagation through time.
#include <algorithm>

#include "weft/graph/training/trainer_core.h"

namespace weft::internal {
namespace {

/// A tensor is a sequence if the graph leaves the size of its second axis open.
bool is_sequence(const TensorType& type) { return type.rank() >= 2 && !type[1].is_number(); }

Tensor steps_of(const Tensor& tensor, int64_t begin, int64_t end) {
  AxisVector order = {1, 0};
  for (int axis = 2; axis < tensor.rank(); ++axis) order.push_back(axis);
  return tensor.transpose(order).rows(begin, end).transpose(order).contiguous();
}

}  // namespace

std::vector<StepData> cut_into_pieces(const StepData& data, const ComputationGraph& graph,
                                      const std::vector<WeightedLoss>& losses, int64_t length) {
  std::optional<int64_t> steps;
  const auto check = [&](const std::string& name, const Tensor& tensor) {
    if (tensor.rank() < 2 || tensor.shape()[1] != steps.value_or(tensor.shape()[1])) {
      throw InvalidArgument("to be truncated, all sequences need ", steps.value_or(0),
                            " steps, but '", name, "' is ", describe(tensor));
    }
    steps = tensor.shape()[1];
  };
  for (const NamedType& input : graph.inputs()) {
    if (is_sequence(input.type)) check(input.name, data.inputs.at(input.name));
  }
  if (steps.value_or(0) == 0)
    throw InvalidArgument("truncation needs an input with steps on a named time axis");
  for (const WeightedLoss& term : losses) {
    const NamedType& output = *std::ranges::find(graph.outputs(), term.output, &NamedType::name);
    if (!is_sequence(output.type)) {
      throw InvalidArgument("truncation needs a loss at each step, but the output '", output.name,
                            "' is ", output.type);
    }
    if (!term.labels.empty()) check(term.labels, data.labels.at(term.labels));
  }

  std::vector<StepData> pieces;
  for (int64_t begin = 0, end = 0; begin < *steps; begin = end) {
    end = begin + std::min(length, *steps - begin);
    StepData& piece = pieces.emplace_back(data);
    piece.piece = begin == 0 ? Piece::First : Piece::Later;
    for (const NamedType& input : graph.inputs()) {
      if (is_sequence(input.type))
        piece.inputs.set(input.name, steps_of(data.inputs.at(input.name), begin, end));
    }
    for (const auto& [name, labels] : data.labels)
      piece.labels.set(name, steps_of(labels, begin, end));
  }
  return pieces;
}

}  // namespace weft::internal
