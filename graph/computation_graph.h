// ComputationGraph: a network of named vertices, with its weights.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/named_tensors.h"
#include "weft/graph/metadata.h"
#include "weft/graph/vertex.h"

namespace weft {
namespace internal {
struct GraphData;
}

/// An input or an output of a graph or of a vertex.
struct NamedType {
  std::string name;
  TensorType type;
};

/// A vertex in its place.
struct GraphNode {
  std::string name;
  Vertex vertex;
  /// Names of graph inputs and of other vertices' outputs.
  std::vector<std::string> inputs;
  /// Training leaves its weights alone, and runs it as inference does.
  bool frozen = false;
  /// Training adjusts its parameters, but otherwise runs it as inference does.
  bool statistics_held = false;
  /// The parameters that are trained though it is frozen, or frozen though it is not.
  std::vector<std::string> exceptions;

  // Filled in when the graph is built.

  std::vector<NamedType> outputs;
  /// The full names of the parameters and states that it uses.
  std::vector<std::string> weights;
};

/// A description only: a Model runs it and a Trainer trains it. Make one with a GraphBuilder or
/// with `load`. Copies are cheap and independent. Any number of threads may read one. The
/// references that it gives last until it is changed or destroyed.
class ComputationGraph {
 public:
  /// In the order in which they were declared.
  const std::vector<NamedType>& inputs() const;
  const std::vector<NamedType>& outputs() const;
  /// Each vertex comes after those it reads from.
  const std::vector<GraphNode>& nodes() const;
  /// Throws InvalidArgument if there is no such vertex.
  const GraphNode& node(std::string_view name) const;
  /// This graph with other outputs, which may be any vertices. It keeps only what they need.
  ComputationGraph with_outputs(const std::vector<std::string>& outputs) const;

  /// The weights that training can adjust, such as "stem.weight".
  std::vector<std::string> parameter_names() const;
  /// The other weights, such as "norm.running_mean".
  std::vector<std::string> state_names() const;
  /// The number of elements in all parameters, and in those that are not frozen.
  int64_t num_parameters() const;
  int64_t num_trained_parameters() const;
  /// An f32 copy of a parameter or a state. Throws InvalidArgument for an unknown name, as do the
  /// two that set them.
  Tensor weight(std::string_view name) const;
  /// Copies of them all.
  NamedTensors weights() const;
  /// Copies `value`, which must be floating-point and have the weight's shape. A weight that is
  /// quantised stays so.
  void set_weight(std::string_view name, const Tensor& value);
  /// Sets all that are given, or throws and sets none.
  void set_weights(const NamedTensors& values);

  // A pattern is the name of a vertex or a block, in which `*` stands for any text, such as
  // "backbone.*". An imported vertex also matches if the names of all its weights do. A pattern
  // that matches nothing throws InvalidArgument.

  /// Sets or clears `GraphNode::frozen` of the matching vertices. These two also take a pattern for
  /// single parameters, such as "*.bias".
  void freeze(std::string_view pattern = "*");
  void unfreeze(std::string_view pattern = "*");
  /// Makes the matching batch norms use their running statistics in training, and keep them.
  void hold_statistics(std::string_view pattern = "*", bool held = true);

  /// Class names and preprocessing, which are saved with the graph.
  const Metadata& metadata() const;
  void set_metadata(Metadata metadata);

  /// A table of the vertices with their outputs, parameter counts and inputs.
  std::string summary() const;

  // For weft's own use.
  explicit ComputationGraph(internal::GraphData data);
  const internal::GraphData& data() const { return *data_; }

 private:
  std::shared_ptr<const internal::GraphData> data_;
};

}  // namespace weft
