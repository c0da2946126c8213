// What a graph's metadata notes about an output, for training and measuring it.
//
// The notes are the properties "weft.loss.OUTPUT" and "weft.feature_axis.OUTPUT", so every format
// keeps them. docs/file-format.md describes them.
#pragma once

#include <optional>
#include <string>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

struct OutputNotes {
  /// The name of the loss that it was trained with, or empty.
  std::string loss;
  /// Where its features or classes lie, if that is not where `feature_axis` expects them.
  std::optional<int> feature_axis;
};

/// Throws InvalidArgument if the graph has no such output, or the output no such axis.
OutputNotes notes_on(const ComputationGraph& graph, const std::string& output);
/// Replaces the notes. Empty ones leave nothing behind.
void set_notes(Metadata& metadata, const std::string& output, const OutputNotes& notes = {});

/// The transpose that takes features from `axis` to where `feature_axis` expects them.
AxisVector usual_order(int rank, int axis);

/// Gives an output, or its labels, weft's usual layout.
class UsualLayout {
 public:
  UsualLayout(const ComputationGraph& graph, const std::string& output);

  /// Labels without a feature axis stay as they are.
  Tensor operator()(const Tensor& tensor) const;
  Value operator()(Value value) const;

 private:
  /// Empty if nothing moves.
  AxisVector order_;
};

}  // namespace weft::internal
