// Where a graph can be quantised: its weights, and the activations between them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

/// A weight that only products, convolutions and lookups read.
struct QuantizableWeight {
  std::string name;
  Shape shape;
  /// The axis of its output channels, or of a table's rows.
  int64_t axis = 0;
  bool is_table = false;
  bool is_factor = false;
  /// Whether its layers do enough with each element of their input to repay rounding that as it
  /// comes.
  bool repays_rounding = true;
  /// The tensors that its layers read, and the vertices' results. Both are empty unless all are
  /// images or rows of features, which can have fixed steps.
  std::vector<std::string> inputs;
  std::vector<std::string> results;
};

class Quantizable {
 public:
  explicit Quantizable(const ComputationGraph& graph);

  /// In the order of their vertices.
  const std::vector<QuantizableWeight>& weights() const { return weights_; }
  /// The tensors to round if these weights' layers have fixed steps, so that activations stay bytes
  /// from one of them to the next. Each is given with the one whose steps it takes: itself, unless
  /// it only moves that one's elements.
  std::map<std::string, std::string> find_roundings(const std::set<std::string>& weights) const;

 private:
  enum class Kind : uint8_t { Other, Pointwise, Move, Join };
  struct Step {
    Kind kind = Kind::Other;
    /// Those that vary and are f32.
    std::vector<std::string> inputs;
    std::string result;
  };

  /// The last tensor that the kernel which makes `tensor` could give in its place.
  std::string end_of_chain(std::string tensor) const;

  std::vector<QuantizableWeight> weights_;
  std::vector<Step> steps_;
  /// By tensor, the positions of the steps that read it. An output has none.
  std::map<std::string, std::vector<size_t>> readers_;
};

}  // namespace weft::internal
