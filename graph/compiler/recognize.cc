// Each value, as soon as it is emitted, is offered to rules that look at how it was computed.
#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/sliding.h"

namespace weft::internal {
namespace {

/// A vector added to the channels of a product or a convolution is its bias.
std::optional<Value> recognize_bias(Value value, const Reads& reads) {
  const std::optional<Made> sum = made_by(value, "add");
  for (size_t side = 0; sum && side < 2; ++side) {
    const Value result = sum->inputs[side];
    const Value vector = sum->inputs[1 - side];
    std::optional<Made> linear = reads.only(result);
    if (!linear || !linear->op->channel_axes || linear->inputs.size() > 2) continue;
    const auto axes = linear->op->channel_axes({linear->inputs[0].type(), linear->inputs[1].type()},
                                               linear->attributes);
    if (!axes || !runs_along(vector, result, axes->result)) continue;
    linear->inputs.push_back(reshape(vector, {result.fixed_size(axes->result)}));
    return linear->on(linear->inputs[0]);
  }
  return std::nullopt;
}

/// Zeros around the input of a convolution are its padding.
std::optional<Value> recognize_padding(Value value, const Reads&) {
  std::optional<Made> convolution = made_by(value, "convolution");
  if (!convolution || convolution->attributes.text("padding") != "Valid") return std::nullopt;
  const std::optional<Made> pad = made_by(convolution->inputs[0], "pad");
  if (!pad || number_of(pad->inputs[3]) != 0.0) return std::nullopt;
  const Shape weight = shape_of(convolution->inputs[1]);
  const std::vector<SlidingAxis> axes =
      slide(convolution->inputs[0].type().sizes, {weight.begin() + 2, weight.end()},
            convolution->attributes);
  for (const bool is_before : {true, false}) {
    const Tensor* given = constant_of(pad->inputs[is_before ? 1 : 2]);
    if (given == nullptr) return std::nullopt;
    std::vector<int64_t> cells = given->to_vector<int64_t>();
    if (cells[0] != 0 || cells[1] != 0) return std::nullopt;
    cells.erase(cells.begin(), cells.begin() + 2);
    for (size_t i = 0; i < cells.size(); ++i) {
      cells[i] += is_before ? axes[i].before : axes[i].after;
      // Kernels are slow on windows that lie wholly in the padding.
      if (cells[i] >= axes[i].span() || pad->inputs[0].type()[i + 2] == 0) return std::nullopt;
    }
    convolution->attributes.set(is_before ? "pads_before" : "pads_after", cells);
  }
  return convolution->on(pad->inputs[0]);
}

/// Whether undoing the views on a row-major tensor would reshape a transpose, which takes a copy.
bool is_costly_to_undo(const Viewed& viewed) {
  const auto is_transpose = [](const Made& view) { return view.op->name == "transpose"; };
  return !std::all_of(std::ranges::find_if(viewed.views, is_transpose), viewed.views.end(),
                      is_transpose);
}

/// Moves an activation or a residual sum in front of the views between it and a kernel that can
/// take it as its epilogue.
std::optional<Value> hoist_epilogue(Value value, const Reads& reads) {
  std::optional<Made> node = made_by(value);
  if (!node || !node->op->post_op) return std::nullopt;
  for (size_t side = 0; side < node->inputs.size(); ++side) {
    const Viewed viewed(node->inputs[side], reads);
    if (viewed.views.empty()) continue;
    const std::optional<Made> anchor = reads.only(viewed.base);
    if (!anchor || !anchor->op->channel_axes) continue;
    if (node->inputs.size() == 2) {
      Value& other = node->inputs[1 - side];
      if (other.type().sizes != node->inputs[side].type().sizes || is_costly_to_undo(viewed))
        continue;
      for (const Made& view : viewed.views) {
        other = view.op->name == "transpose" ? transpose(other, inverse_order(order_of(view)))
                                             : reshape(other, sizes_of(view.inputs[0]));
      }
    }
    // Emitted again, because the operands of an epilogue must come before its kernel.
    node->inputs[side] = anchor->on(anchor->inputs[0]);
    return viewed.replay(node->on(node->inputs[0]));
  }
  return std::nullopt;
}

}  // namespace

bool has_distant_epilogue(const Function& function) {
  enum Source : uint8_t { Other, Anchor, ViewOfAnchor };
  std::vector<Source> sources(function.values.size(), Other);
  const auto is_distant = [&](ValueId value) { return sources[value] == ViewOfAnchor; };
  for (const Node& node : function.nodes) {
    if (node.op->post_op && std::ranges::any_of(node.inputs, is_distant)) return true;
    if (node.op->channel_axes) sources[node.results[0]] = Anchor;
    if ((node.op->name == "reshape" || node.op->name == "transpose") &&
        sources[node.inputs[0]] != Other) {
      sources[node.results[0]] = ViewOfAnchor;
    }
  }
  return false;
}

Function apply_rules(const Function& function, const std::vector<Rule>& rules) {
  const std::vector<int> counts = count_reads(function);
  Reads reads;
  const auto improve = [&](Value value) {
    for (const Rule& rule : rules) {
      // A constant of one element that a rule passes over may have added axes.
      const std::optional<Value> better = rule(value, reads);
      if (better && better->rank() == value.rank()) return *better;
    }
    return value;
  };
  return prune(rewrite(function, [&](FunctionBuilder& builder, const Node& node, const Values& in) {
    Values results = builder.emit(*node.op, in, node.attributes);
    if (results.size() == 1 && results[0].dtype() == DType::F32) results[0] = improve(results[0]);
    for (size_t i = 0; i < results.size(); ++i) reads.add(results[i], counts[node.results[i]]);
    return results;
  }));
}

Function hoist_epilogues(Function function, const CompileOptions& options) {
  if (!has_distant_epilogue(function)) return function;
  return simplify(apply_rules(function, {hoist_epilogue}), options);
}

Function recognize(const Function& function, bool training) {
  const auto attention = [training](Value value, const Reads& reads) {
    return recognize_attention(value, reads, training);
  };
  return apply_rules(function, {recognize_activation, recognize_layer_norm, recognize_bias,
                                recognize_padding, attention});
}

}  // namespace weft::internal
