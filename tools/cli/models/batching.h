// Any number of rows through a model, even one that was saved with a fixed batch size.
#pragma once

#include <optional>
#include <vector>

#include "weft/graph/runtime/model.h"

namespace weft::cli {

/// The number on the first axis of every input, or 0 if they do not share one.
int64_t fixed_batch(const ComputationGraph& graph);

/// Opens a batch size that is fixed at 1, and says on stderr whether it could. Any other graph is
/// left as it is.
bool try_lift(ComputationGraph& graph);

/// The size of the first axis that all the tensors share, or -1.
int64_t common_rows(const NamedTensors& tensors);

/// Throws InvalidArgument unless the two differ at most in their number of rows.
void require_joinable(const Tensor& first, const Tensor& second);

/// The parts one after another along their first axis.
Tensor join_rows(const std::vector<Tensor>& parts);

/// Throws InvalidArgument unless each output has one row for each of the input's.
void require_rows(const NamedTensors& outputs, int64_t rows);

class AnyBatchModel {
 public:
  explicit AnyBatchModel(ComputationGraph graph) : graph_(std::move(graph)) {}

  /// One call. It lifts a batch size of 1 when more rows first come. If that fails, or the size is
  /// another and `may_cut` is set, it makes several calls and fills up the last.
  Model::MaskedOutputs run(const NamedTensors& inputs, bool may_cut);

 private:
  Model::MaskedOutputs run_in_pieces(const NamedTensors& inputs, int64_t rows, int64_t size) const;

  ComputationGraph graph_;
  std::optional<Model> model_;
  bool has_tried_lifting_ = false;
};

}  // namespace weft::cli
