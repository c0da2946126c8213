// Writer: appends nodes to a Draft.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "weft/serialization/onnx/export/draft.h"

namespace weft::internal::exporting {

using Integers = std::vector<int64_t>;

/// Nothing is checked until `finish`, and only what the outputs need by then. So it costs nothing
/// to write a result that may go unread, or to write one again in a better way.
class Writer {
 public:
  explicit Writer(int opset) : draft_{.opset = opset} {}

  int opset() const { return draft_.opset; }
  /// Says which vertex the nodes from now on belong to.
  void enter(std::string vertex, std::string origin);

  /// A wire that nothing feeds yet.
  Wire wire(DType dtype, WireName name);
  /// `source` under a vertex's name, which takes an Identity unless it is a nameless node's output.
  Wire named(Wire source, const std::string& name);
  /// A tensor is stored once under each name, or once in all if it has none.
  Wire stored(const Tensor& tensor, DType dtype, const std::string& name, StoredTensor::Kind kind);
  /// Appends the node as it is.
  void append(DraftNode node);
  /// A node with outputs of these types. An equal one that was written before serves instead.
  Wires nodes(std::string_view type, Wires inputs, Attributes attributes,
              const std::vector<DType>& outputs, DraftBodies bodies = {});
  /// Stands for results that cannot be written.
  Wires refusal(std::string reason, const Wires& inputs, const std::vector<DType>& outputs);
  /// The graph of the nodes that `fill` writes. It also sets the graph's inputs and outputs.
  std::shared_ptr<DraftGraph> subgraph(const std::function<void(DraftGraph&)>& fill);

  /// Throws as `finalize` does.
  Draft finish(std::vector<DraftGraph::End> inputs, std::vector<DraftGraph::End> outputs);

  /// A node with one output, which has the type of the first input unless another is given.
  Wire node(std::string_view type, const Wires& inputs, Attributes attributes = {},
            std::optional<DType> output = {});
  /// Likewise for an output of bools.
  Wire test(std::string_view type, const Wires& inputs) {
    return node(type, inputs, {}, DType::Bool);
  }

  // Constants, and nodes whose form depends on the opset.

  Wire constant(const Tensor& tensor);
  /// Bytes that fit into 4 bits, as such. Only DequantizeLinear may read them.
  Wire nibbles(const Tensor& tensor);
  Wire number(double value, DType dtype) { return constant(Tensor::full(dtype, {}, value)); }
  Wire integers(const Integers& values);
  Wire cast(Wire x, DType dtype);
  Wire where(Wire condition, Wire chosen, Wire otherwise);
  Wire shape(Wire x) { return node("Shape", {x}, {}, DType::I64); }
  Wire transpose(Wire x, const Integers& order);
  Wire unsqueeze(Wire x, const Integers& axes);
  Wire squeeze(Wire x, const Integers& axes);
  Wire slice(Wire x, int64_t axis, int64_t begin, int64_t end);
  Wire concatenate(const Wires& parts, int64_t axis);
  /// A Reduce operator that keeps its axes. None means none.
  Wire reduce(std::string_view type, Wire x, const Integers& axes);

 private:
  /// A node that takes "axes" as an input from the opset `since` on, and as an attribute before.
  Wire with_axes(std::string_view type, Wire x, const Integers& axes, int since);
  /// Null unless the wire is a stored tensor without a name.
  const Tensor* nameless_constant(Wire wire) const;

  Draft draft_;
  std::string vertex_;
  std::string origin_;
  /// Positions in the draft's tensors, by name or else by content, and by wire.
  std::multimap<std::string, size_t> tensors_by_key_;
  std::map<int32_t, size_t> tensors_by_wire_;
  /// The nodes that can be seen from here, by their types and inputs.
  std::multimap<std::string, std::pair<Attributes, Wires>> written_;
};

/// The type to compute in: runtimes have few kernels for narrow and unsigned numbers.
DType widened(DType dtype);
/// The same for an op that only moves elements or wraps around, which signed numbers do as well.
inline DType carrier(DType dtype) { return dtype == DType::U64 ? DType::I64 : widened(dtype); }

}  // namespace weft::internal::exporting
