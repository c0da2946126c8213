// FunctionBuilder: appends checked nodes to a Function.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "weft/ops/ir/function.h"

namespace weft::internal {

using Values = std::vector<Value>;

/// Values point at their builder, so it stays where it is.
class FunctionBuilder {
 public:
  /// Goes on from `start`.
  explicit FunctionBuilder(Function start = {});
  FunctionBuilder(const FunctionBuilder&) = delete;
  FunctionBuilder& operator=(const FunctionBuilder&) = delete;

  /// The input of that role and name, which is added if there is none yet.
  Value input(Role role, const std::string& name, TensorType type);
  /// Adds the output, or replaces the one of that role and name.
  void output(Role role, const std::string& name, Value value);
  /// Empty if there is no port of that role and name.
  std::optional<Value> find_input(Role role, const std::string& name);
  std::optional<Value> find_output(Role role, const std::string& name);
  /// Shares `tensor`, which nothing may write to afterwards. Equal small constants are one value.
  Value constant(const Tensor& tensor);
  /// Throws InvalidArgument, naming the op, if the inputs or attributes do not suit it. Results
  /// whose contents are all known become constants, without a node.
  Values emit(const Op& op, std::span<const Value> inputs, const Attributes& attributes = {});
  /// Emits the nodes of `body` on `arguments`, one per input, and returns its outputs.
  /// If `replace` is given, it emits whatever should stand for each node, and returns the results.
  Values call(const Function& body, std::span<const Value> arguments,
              const std::function<Values(const Node&, const Values& inputs)>& replace = {});

  /// A value that nothing computes, for an input of a body.
  Value placeholder(TensorType type);
  /// Removes the nodes from the position `first` on, for a body. Nothing may read their results or
  /// these placeholders afterwards.
  std::vector<Node> take_nodes(size_t first, std::span<const Value> placeholders);

  /// Is asked before each node is emitted. Any results that it gives stand for the node's.
  using Interceptor =
      std::function<std::optional<Values>(const Op&, std::span<const Value>, const Attributes&)>;
  void set_interceptor(Interceptor interceptor) { interceptor_ = std::move(interceptor); }

  /// Becomes the origin of the nodes emitted from now on.
  void set_origin(std::string_view origin) { origin_ = Origin(origin); }
  void set_origin(const Origin& origin) { origin_ = origin; }
  const Origin& origin() const { return origin_; }

  Value value(ValueId id) { return {*this, id}; }
  Values values(std::span<const ValueId> ids);
  /// The node that computes a value, or null. The pointer lasts until the next node is emitted.
  const Node* producer(ValueId id) const;
  const Function& function() const { return function_; }
  Function finish() { return std::move(function_); }

 private:
  /// Positions among the ports, by role and name.
  using PortIndex = std::unordered_map<std::string, size_t>;

  Value add_value(ValueInfo info);
  /// Another function's constant, as one of this function.
  Value add_constant(const ValueInfo& info);
  /// The constant of a type whose contents are all numbers.
  Value known_constant(const TensorType& type);
  void note_results(size_t node);
  void require_visible(ValueId id) const;

  Function function_;
  Origin origin_;
  Interceptor interceptor_;
  PortIndex inputs_;
  PortIndex outputs_;
  /// By value, the position of its node.
  std::vector<std::optional<size_t>> producers_;
  std::unordered_map<std::string, ValueId> small_constants_;
  /// The values that have gone into bodies.
  std::unordered_set<ValueId> taken_;
  // Kept for their memory, since most nodes of an imported graph only work out sizes.
  std::vector<TensorType> input_types_;
  std::string contents_key_;
  std::unordered_map<std::string, ValueId> known_constants_;
};

/// Whether such a tensor could be a list of sizes, or a step in working one out.
bool can_have_contents(const TensorType& type);
/// The type of `tensor`, with its contents if it can have them.
TensorType constant_type(const Tensor& tensor);

/// Null unless `value` is a constant.
const Tensor* constant_of(Value value);

/// Emits the registered op of that name, in the function that the inputs belong to.
Values emit_all(std::string_view op, const Values& inputs, const Attributes& attributes = {});
/// The same, for its first result.
Value emit(std::string_view op, const Values& inputs, const Attributes& attributes = {});

/// `operand` if it is a value, else its number as a scalar of `dtype`. Throws InvalidArgument if
/// that type cannot hold the number.
Value materialize(const ValueOrNumber& operand, FunctionBuilder& builder, DType dtype);

}  // namespace weft::internal
