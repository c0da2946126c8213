#include "weft/tools/tasks/batching.h"

#include <algorithm>

#include "weft/serialization/onnx/onnx.h"

namespace weft::tasks {
namespace {

NamedTensors join_calls(const std::vector<Model::MaskedOutputs>& calls,
                        NamedTensors Model::MaskedOutputs::* part, int64_t rows) {
  NamedTensors joined;
  for (const std::string& name : (calls[0].*part).names()) {
    std::vector<Tensor> pieces(calls.size());
    std::ranges::transform(calls, pieces.begin(),
                           [&](const auto& call) { return (call.*part).at(name); });
    joined.set(name, join_rows(pieces).rows(0, rows));
  }
  return joined;
}

}  // namespace

int64_t fixed_batch(const ComputationGraph& graph) {
  int64_t size = 0;
  for (const auto& [name, type] : graph.inputs()) {
    if (type.rank() == 0 || !type[0].is_number() || (size > 0 && type[0] != size)) return 0;
    size = type[0].number();
  }
  return size;
}

bool try_lift(ComputationGraph& graph, Notes& notes) {
  if (fixed_batch(graph) != 1) return false;
  try {
    graph = lift_batch(graph);
  } catch (const Unsupported& error) {
    notes.push_back(join_text("the model takes one row at a time: ", error.what()));
    return false;
  }
  notes.emplace_back("lifted the model's fixed batch size of 1");
  return true;
}

int64_t common_rows(const NamedTensors& tensors) {
  int64_t rows = -1;
  for (const auto& [name, tensor] : tensors) {
    if (tensor.rank() == 0 || (rows >= 0 && tensor.shape()[0] != rows)) return -1;
    rows = tensor.shape()[0];
  }
  return rows;
}

void require_joinable(const Tensor& first, const Tensor& second) {
  if (first.shape().with_size(0, 0) == second.shape().with_size(0, 0)) return;
  throw InvalidArgument("it is ", describe(first), " for one input and ", describe(second),
                        " for another; run the two separately");
}

Tensor join_rows(const std::vector<Tensor>& parts) {
  if (parts.size() == 1) return parts[0];
  int64_t rows = 0;
  for (const Tensor& part : parts) {
    require_joinable(parts[0], part);
    rows += part.shape()[0];
  }
  Tensor joined = Tensor::uninitialized(parts[0].dtype(), parts[0].shape().with_size(0, rows));
  for (int64_t row = 0; const Tensor& part : parts) {
    joined.rows(row, row + part.shape()[0]).copy_from(part);
    row += part.shape()[0];
  }
  return joined;
}

NamedTensors rows_of(const NamedTensors& tensors, int64_t begin, int64_t end) {
  NamedTensors rows;
  for (const auto& [name, tensor] : tensors) rows.set(name, tensor.rows(begin, end));
  return rows;
}

void require_rows(const NamedTensors& outputs, int64_t rows) {
  for (const auto& [name, tensor] : outputs) {
    if (tensor.rank() > 0 && tensor.shape()[0] == rows) continue;
    throw InvalidArgument("the output '", name, "' is ", describe(tensor), ", without a row for ",
                          "each row of the input; give one file of arrays and no `.batch_size`");
  }
}

Model::MaskedOutputs AnyBatchModel::run(const NamedTensors& inputs, bool may_cut) {
  const int64_t rows = common_rows(inputs);
  if (rows > 1 && !std::exchange(has_tried_lifting_, true) && try_lift(graph_, notes_))
    model_.reset();
  if (!model_ && !call_) model_.emplace(graph_, options_);
  const int64_t size = fixed_batch(graph_);
  const bool needs_cutting = size > 0 && rows > 0 && rows != size;
  return needs_cutting && (may_cut || size == 1) ? run_in_pieces(inputs, rows, size)
                                                 : run_once(inputs);
}

Model::MaskedOutputs AnyBatchModel::run_once(const NamedTensors& inputs) const {
  return call_ ? Model::MaskedOutputs{call_(inputs)} : model_->run_with_masks(inputs);
}

Model::MaskedOutputs AnyBatchModel::run_in_pieces(const NamedTensors& inputs, int64_t rows,
                                                  int64_t size) const {
  std::vector<Model::MaskedOutputs> calls;
  for (int64_t first = 0; first < rows; first += size) {
    // Copies of the last row fill the batch, since zeros need not be valid.
    std::vector<int64_t> positions(size);
    for (int64_t i = 0; i < size; ++i) positions[i] = std::min(first + i, rows - 1);
    NamedTensors piece;
    for (const auto& [name, tensor] : inputs) piece.set(name, tensor.take_rows(positions));
    require_rows(calls.emplace_back(run_once(piece)).outputs, size);
  }
  return {join_calls(calls, &Model::MaskedOutputs::outputs, rows),
          join_calls(calls, &Model::MaskedOutputs::masks, rows)};
}

}  // namespace weft::tasks
