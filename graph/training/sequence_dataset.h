// SequenceDataset: examples of different lengths, which are padded batch by batch.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "weft/graph/training/data.h"

namespace weft {

/// A bool input [batch, time] that tells which steps of another input are present.
struct MaskInput {
  std::string mask;
  std::string sequence;
};

/// It shares the tensors that it is given. `fit` batches examples of about one length together, so
/// that there is little padding. Inputs are padded with zeros, and labels with -1 or NaN.
class SequenceDataset final : public DataSource {
 public:
  /// The masks that it is to make.
  explicit SequenceDataset(std::vector<MaskInput> masks);
  explicit SequenceDataset(std::initializer_list<MaskInput> masks)
      : SequenceDataset(std::vector(masks)) {}

  /// Adds one example, whose tensors have no batch axis. They may differ from those of other
  /// examples only in their first size. Throws InvalidArgument otherwise, and for an input that
  /// would be padded but is not as long as any that has a mask.
  void add(NamedTensors inputs, NamedTensors labels = {});
  /// For a graph with one loss.
  void add(NamedTensors inputs, const Tensor& labels) { add(std::move(inputs), {{"", labels}}); }

  int64_t size() const override { return std::ssize(examples_); }
  Batch read(std::span<const int64_t> rows, const Random& random) const override;
  bool is_in_memory() const override { return true; }
  /// That of its longest masked input.
  int64_t length(int64_t row) const override;

 private:
  const Batch& example(int64_t row) const;

  std::vector<MaskInput> masks_;
  std::vector<Batch> examples_;
};

}  // namespace weft
