// Translator: writes the ops of a Function as ONNX nodes, by one rule for each op.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "weft/ops/ir/shape_rules.h"
#include "weft/serialization/onnx/export/writer.h"

namespace weft::internal::exporting {

class Translator {
 public:
  Translator(Writer& out, FunctionBuilder& builder) : out_(out), builder_(builder) {}

  Writer& out() const { return out_; }
  /// From now on `value` is read from `wire`.
  void bind(Value value, Wire wire) { wires_.insert_or_assign(value.id(), wire); }
  /// For a value that is constant, bound or translated.
  Wire wire(Value value) const;

  /// Translates the builder's nodes from the position `first` on.
  void translate(size_t first);
  /// Keeps `producer` from seeing past this point, so that no rule skips a vertex's result.
  void forget_producers() { producers_.clear(); }
  /// The node that made `value`, if it is of that op.
  std::optional<Node> producer(Value value, std::string_view op) const;

 private:
  Wires results_of(const Node& node);

  Writer& out_;
  FunctionBuilder& builder_;
  std::unordered_map<ValueId, Wire> wires_;
  std::unordered_map<ValueId, size_t> producers_;
};

/// What a rule sees of its node. Sizes may still be names, or unknown.
struct Call {
  Translator& translator;
  Writer& out;
  const Node& node;
  const Attributes& attributes;
  Values values;
  /// The wire of each of `values`.
  Wires inputs;
  Types results;

  const TensorType& type(size_t input = 0) const { return values[input].type(); }
  /// The "axis" attribute, counted from the first axis of the first input.
  int64_t axis() const { return axis_attribute(attributes, type().rank()); }
};

/// Gives a wire for each result. It may throw Unsupported.
using Rule = std::function<Wires(const Call&)>;
/// By the name of the op.
using Rules = std::map<std::string_view, Rule>;

const Rules& all_rules();

// The families, one per file. A new one is added to the list in translator.cc.
Rules element_wise_rules();
Rules shape_rules();
Rules indexing_rules();
Rules reduction_rules();
Rules matmul_rules();
Rules normalization_rules();
Rules window_rules();
Rules recurrence_rules();
Rules control_rules();
Rules selection_rules();
Rules quantization_rules();

/// The rule for an op whose decomposition needs no size as a number.
Wires by_decomposition(const Call& call);

/// The one ONNX node for a group of ops that ends in `value`, such as a leaky ReLU, if there is
/// one.
std::optional<Wire> write_idiom(Translator& translator, Value value);

}  // namespace weft::internal::exporting
