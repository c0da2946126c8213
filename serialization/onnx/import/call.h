// Call: one use of an ONNX operator, as its converter sees it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weft/ops/ir/function_builder.h"
#include "weft/ops/structure.h"
#include "weft/serialization/onnx/import/schema.h"

namespace weft::internal {

/// An input, with the element type that the model gives it. A weight is f32 whatever that is.
struct Argument {
  Value value;
  DType dtype;
  /// Whether the model gives it 4 bits, which have been unpacked into bytes.
  bool has_nibbles = false;
};
using Arguments = std::vector<std::optional<Argument>>;

/// What is shared by an operation and the nodes of its function body.
struct Conversion {
  FunctionBuilder builder{Function()};
  bool training = false;
  bool has_known_sizes = false;
  /// Set once a converter has asked about `training`.
  bool depends_on_mode = false;
  /// A loop's body may be converted several times, and so may each loop within it.
  int64_t inner_nodes = 0;
};

/// The outputs of `operation`, in the element types that its schema gives them. Throws Unsupported
/// for an attribute that its converter did not read, and InvalidArgument for inputs that it
/// forbids.
Values convert(const Operation& operation, const Arguments& arguments, Conversion& conversion);

/// `value` as `dtype`. If that is a 16-bit float, the next node that widens it gets the f32 back.
Value narrow(Value value, DType dtype);

class Call {
 public:
  Call(const Operation& operation, const Schema& schema, const Arguments& arguments,
       Conversion& conversion)
      : operation_(operation), schema_(schema), arguments_(arguments), conversion_(conversion) {}

  /// The opset that brought the definition in force.
  int version() const { return operation_.is_plain ? schema_.since : operation_.opset; }
  bool training();
  /// Inputs may arrive with all their sizes open. This has the converter called again, with those
  /// that the model fixes.
  void require_known_sizes() const;

  // Inputs of 16-bit floats arrive as f32. An output may be of any type that converts to its own.

  bool has_input(size_t index) const { return index < arguments_.size() && arguments_[index]; }
  Value input(size_t index) const;
  std::optional<Value> optional_input(size_t index) const;
  Values inputs() const;
  size_t num_inputs() const { return arguments_.size(); }
  /// The element type that the model gives an input.
  DType dtype(size_t index) const { return argument(index).dtype; }
  bool has_nibbles(size_t index) const { return argument(index).has_nibbles; }
  /// What the model calls an input, in quotes.
  std::string name_of(size_t index) const {
    return join_text('\'', operation_.inputs[index].name, '\'');
  }
  size_t num_outputs() const { return operation_.outputs.size(); }
  bool wants(size_t output) const {
    return output < num_outputs() && !operation_.outputs[output].empty();
  }

  // An attribute that the node leaves out has its schema's default.

  bool has(std::string_view name) const;
  template <typename T>
  const T& get(std::string_view name) {
    return holder(name).get<T>(name);
  }
  int64_t integer(std::string_view name) { return get<int64_t>(name); }
  double real(std::string_view name) { return get<double>(name); }
  const std::vector<int64_t>& integers(std::string_view name) {
    return get<std::vector<int64_t>>(name);
  }
  /// For one that this opset may lack, or that has no default.
  template <typename T>
  T get_or(std::string_view name, const T& otherwise) {
    return has(name) ? get<T>(name) : otherwise;
  }
  /// False if this opset lacks it. Throws Unsupported unless it is 0 or 1.
  bool flag(std::string_view name);
  /// Throws Unsupported unless the text is one of `known`, the first of which is the default.
  std::string choice(std::string_view name, std::initializer_list<std::string_view> known);
  /// The attribute "axis", in 0..rank-1.
  int axis(int rank) { return normalize_axis(integer("axis"), rank); }
  /// The i64 list that old opsets give as an attribute and new ones as an input.
  std::optional<Value> list(std::string_view name, size_t index);
  Value required_list(std::string_view name, size_t index);
  /// Accepts an attribute that cannot affect the result.
  void ignore(std::string_view name) { holder(name); }

  Value constant(const Tensor& tensor) const { return conversion_.builder.constant(tensor); }
  Value constant(int64_t number) const { return constant(Tensor::scalar(number)); }

  bool is_state(size_t input) const {
    return operation_.inputs[input].kind == Operand::Kind::State;
  }
  /// Gives an input that is a state its next value.
  void update(size_t input, Value next) const;
  /// Uniform numbers in [0, 1), of the shape of `x`.
  Value random_like(Value x) const;
  /// The same in any shape. A node's draws differ by their `label`.
  Value random(const SizeList& sizes, std::string_view label) const;

  /// Converts the nodes that ONNX defines the operator by.
  Values expand();
  /// Converts the first inputs and the attributes not yet read as that standard operator.
  Value as_standard(const std::string& type, size_t inputs);
  /// The same for any operator on any inputs, with as many outputs as this node.
  Values as_operator(const std::string& type, const std::vector<std::optional<Value>>& inputs,
                     int opset = 19);

  const Subgraph& subgraph(const std::string& name) const { return *operation_.subgraphs.at(name); }
  /// Converts its nodes, and gives its outputs. Values keep the model's element types here.
  Values run(const Subgraph& graph, const Values& inputs);
  Value exact_input(size_t index) const;

  void require_all_read() const;

 private:
  using Known = std::map<std::string, Argument>;
  void convert_nodes(const std::vector<SourceNode>& nodes, Known& known);
  const Argument& argument(size_t index) const;
  const Attributes& holder(std::string_view name);

  const Operation& operation_;
  const Schema& schema_;
  const Arguments& arguments_;
  Conversion& conversion_;
  std::set<std::string, std::less<>> read_;
};

}  // namespace weft::internal
