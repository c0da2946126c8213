// Any number of rows through a model, even one that was saved with a fixed batch size.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "weft/graph/runtime/model.h"
#include "weft/graph/training/data.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

/// The number on the first axis of every input, or 0 if they do not share one.
int64_t fixed_batch(const ComputationGraph& graph);

/// Opens a batch size that is fixed at 1, and notes whether it could. Any other graph is
/// left as it is.
bool try_lift(ComputationGraph& graph, Notes& notes);

/// The size of the first axis that all the tensors share, or -1.
int64_t common_rows(const NamedTensors& tensors);

/// Throws InvalidArgument unless the two differ at most in their number of rows.
void require_joinable(const Tensor& first, const Tensor& second);

/// The parts one after another along their first axis.
Tensor join_rows(const std::vector<Tensor>& parts);

/// Views of those rows of each.
NamedTensors rows_of(const NamedTensors& tensors, int64_t begin, int64_t end);

/// Throws InvalidArgument unless each output has one row for each of the input's.
void require_rows(const NamedTensors& outputs, int64_t rows);

/// For a model with a fixed batch size: the first examples come again, to fill the last batch.
class WholeBatches final : public DataSource {
 public:
  WholeBatches(const DataSource& data, int64_t batch)
      : data_(data), batch_(std::max<int64_t>(batch, 1)) {}

  int64_t size() const override { return ((data_.size() - 1) / batch_ + 1) * batch_; }
  bool is_in_memory() const override { return data_.is_in_memory(); }
  int64_t length(int64_t row) const override { return data_.length(row % data_.size()); }
  Batch read(std::span<const int64_t> rows, const Random& random) const override {
    std::vector<int64_t> wrapped(rows.begin(), rows.end());
    for (int64_t& row : wrapped) row %= data_.size();
    return data_.read(wrapped, random);
  }

 private:
  const DataSource& data_;
  int64_t batch_;
};

using RunBatch = std::function<NamedTensors(const NamedTensors&)>;

class AnyBatchModel {
 public:
  /// With `call`, it has that run the graph as it is, and compiles nothing.
  AnyBatchModel(ComputationGraph graph, CompileOptions options, RunBatch call = {})
      : graph_(std::move(graph)),
        options_{.compile = std::move(options)},
        call_(std::move(call)),
        has_tried_lifting_(call_) {}

  /// One call. It lifts a batch size of 1 when more rows first come. If that fails, or the size is
  /// another and `may_cut` is set, it makes several calls and fills up the last.
  Model::MaskedOutputs run(const NamedTensors& inputs, bool may_cut);
  const Notes& notes() const { return notes_; }

 private:
  Model::MaskedOutputs run_once(const NamedTensors& inputs) const;
  Model::MaskedOutputs run_in_pieces(const NamedTensors& inputs, int64_t rows, int64_t size) const;

  ComputationGraph graph_;
  ModelOptions options_;
  RunBatch call_;
  std::optional<Model> model_;
  Notes notes_;
  bool has_tried_lifting_;
};

}  // namespace weft::tasks
