// GraphBuilder: makes a ComputationGraph, or an edited copy of one.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/ops/prefix_scope.h"

namespace weft {
namespace internal {
struct Weight;
}

struct BuildOptions {
  /// A parameter's first values depend only on this and on the parameter's name.
  uint64_t seed = 0;
  /// The new graph's. By default it has that of the graph being edited, less what was about an
  /// input or an output that is gone.
  std::optional<Metadata> metadata;
};

/// Inputs and vertices are referred to by name, and may be added in any order, since `build`
/// does the checking. One thread at a time.
class GraphBuilder {
 public:
  GraphBuilder();
  /// Starts from the vertices, weights and metadata of `graph`.
  explicit GraphBuilder(const ComputationGraph& graph);
  GraphBuilder(const GraphBuilder& other);
  GraphBuilder(GraphBuilder&& other) noexcept;
  GraphBuilder& operator=(const GraphBuilder& other);
  GraphBuilder& operator=(GraphBuilder&& other) noexcept;
  ~GraphBuilder();

  /// Both return the full name, which has the prefixes of the enclosing blocks.
  std::string input(std::string_view name, Sizes sizes, DType dtype = DType::F32);
  std::string add(std::string_view name, Vertex vertex, std::vector<std::string> inputs);
  template <std::convertible_to<std::string_view>... Inputs>
  std::string add(std::string_view name, const Vertex& vertex, const Inputs&... inputs) {
    return add_after(name, vertex, {std::string_view(inputs)...});
  }

  /// Adds a whole graph with its weights, under the names "`prefix`.name", and returns that of its
  /// first output. `inputs` stand for its inputs, in order. Without any, those become inputs here.
  std::string add(std::string_view prefix, const ComputationGraph& graph,
                  std::vector<std::string> inputs);
  template <std::convertible_to<std::string_view>... Inputs>
  std::string add(std::string_view prefix, const ComputationGraph& graph, const Inputs&... inputs) {
    return add(prefix, graph, std::vector<std::string>{std::string(inputs)...});
  }
  /// Adds a vertex that reads `from`, and has the vertex `to` read that in its place; by default
  /// all that read `from`. Every weight is kept. Throws InvalidArgument if `to` does not read
  /// `from`.
  std::string insert(std::string_view name, Vertex vertex, std::string_view from,
                     std::string_view to = {});

  /// Returns `body(*this, arguments...)`. What it adds is named "`prefix`.name".
  template <typename Body, typename... Arguments>
  auto block(std::string_view prefix, const Body& body, const Arguments&... arguments) {
    const detail::PrefixScope scope(prefix_, prefix);
    return body(*this, arguments...);
  }

  /// Makes `name` use the weights of `owner`. Both are full names of parameters, or of
  /// vertices, or of blocks. Freezing either freezes the weights for both.
  void share(std::string_view name, std::string_view owner);

  /// Puts another vertex in the place of `name`, with fresh weights except for those that other
  /// vertices share. It keeps the inputs unless new ones are given. An equal vertex on other inputs
  /// keeps its weights, if they still fit. This and `remove` throw InvalidArgument for an unknown
  /// name.
  void replace(std::string_view name, Vertex vertex, std::vector<std::string> inputs = {});
  /// Takes out a vertex or an input. Whatever read it must be removed too, or given another one of
  /// that name.
  void remove(std::string_view name);

  /// Leaves out the vertices and inputs that no output needs. Throws InvalidArgument, naming the
  /// vertex, for a cycle, an unknown name, a wrong number of inputs, a bad setting or a clash of
  /// shapes. The builder can be used again.
  ComputationGraph build(const std::vector<std::string>& outputs,
                         const BuildOptions& options = {}) const;

 private:
  std::string add_after(std::string_view name, const Vertex& vertex,
                        std::initializer_list<std::string_view> inputs);
  /// Finds a vertex, and forgets what it shares and the weights that only it uses.
  std::vector<GraphNode>::iterator release(std::string_view name);

  std::string prefix_;
  std::vector<NamedType> inputs_;
  std::vector<GraphNode> nodes_;
  std::vector<NamedType> outputs_;
  std::map<std::string, std::string> shared_;
  std::map<std::string, std::shared_ptr<const internal::Weight>, std::less<>> weights_;
  std::map<std::string, double> adapters_;
  Metadata metadata_;
  /// The input that the preprocessing in `metadata_` is for.
  std::string first_input_;
  /// The vertices that `replace` has only given other inputs.
  std::vector<std::string> rewired_;
};

}  // namespace weft
