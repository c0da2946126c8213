// The rules belong to the ops. This sums the gradients of a value that is read more than once,
// undoes broadcasting, and skips what no source feeds.
#include "weft/ops/ir/differentiate.h"

#include <algorithm>

#include "weft/ops/math.h"
#include "weft/ops/structure.h"

namespace weft::internal {
namespace {

/// Sums `gradient` over the axes that `input` was broadcast along.
Value reduce_to(Value gradient, Value input) {
  if (gradient.type().sizes == input.type().sizes) return gradient;
  gradient = broadcast_to(gradient, sizes_of(input));
  std::vector<int64_t> axes;
  for (int axis = 0, added = gradient.rank() - input.rank(); axis < gradient.rank(); ++axis) {
    const int64_t size = axis < added ? 1 : input.fixed_size(axis - added);
    if (gradient.fixed_size(axis) != size) axes.push_back(axis);
  }
  return reshape(axes.empty() ? gradient : sum(gradient, axes, true), sizes_of(input));
}

void extend_dependents(const Function& function, size_t first_node, std::vector<bool>& depends) {
  depends.resize(function.values.size());
  for (const Node& node : std::span(function.nodes).subspan(first_node)) {
    if (std::ranges::none_of(node.inputs, [&](ValueId input) { return depends[input]; })) continue;
    for (const ValueId result : node.results)
      depends[result] = is_floating(function.type(result).dtype);
  }
}

class BackwardPass {
 public:
  BackwardPass(FunctionBuilder& builder, std::span<const Value> sources)
      : builder_(builder),
        depends_(find_dependents(builder.function(), ids_of(sources))),
        totals_(depends_.size()) {}

  const std::optional<Value>& total(Value value) const { return totals_[value.id()]; }

  void add(Value value, const std::optional<Value>& gradient) {
    if (!gradient || !depends_[value.id()]) return;
    const Value part = reduce_to(*gradient, value);
    std::optional<Value>& total = totals_[value.id()];
    total = total ? *total + part : part;
  }

  /// Starts from the gradients of `results`, and goes back through the nodes to the one at `first`.
  void run_back_to(size_t first, const Values& results, const Gradients& gradients) {
    // Even adding a gradient may append nodes.
    const size_t end = builder_.function().nodes.size();
    for (size_t i = 0; i < results.size(); ++i) add(results[i], gradients[i]);
    for (size_t index = end; index-- > first;) {
      const Node node = builder_.function().nodes[index];  // A copy, since the rules append nodes.
      Backward backward{node.attributes, builder_.values(node.inputs),
                        builder_.values(node.results)};
      for (const ValueId result : node.results) backward.gradients.push_back(totals_[result]);
      if (std::ranges::none_of(backward.gradients, &std::optional<Value>::has_value) ||
          std::ranges::none_of(node.inputs, [&](ValueId input) { return depends_[input]; }))
        continue;
      builder_.set_origin(node.origin);
      node.op->gradient ? apply_rule(node, backward) : pass_through_parts(node, backward);
    }
  }

 private:
  void apply_rule(const Node& node, const Backward& backward) {
    const Gradients gradients =
        with_context([&] { return node.origin; }, [&] { return node.op->gradient(backward); });
    for (size_t i = 0; i < gradients.size(); ++i) add(backward.inputs[i], gradients[i]);
  }

  void pass_through_parts(const Node& node, const Backward& backward) {
    if (!node.op->decompose)
      throw Unsupported(node.origin, ": ", node.op->name, " has no gradient");
    const size_t first = builder_.function().nodes.size();
    const Values results = node.op->decompose(backward.inputs, node.attributes);
    extend_dependents(builder_.function(), first, depends_);
    totals_.resize(depends_.size());
    run_back_to(first, results, backward.gradients);
  }

  FunctionBuilder& builder_;
  std::vector<bool> depends_;
  Gradients totals_;
};

}  // namespace

std::vector<bool> find_dependents(const Function& function, const std::vector<ValueId>& sources) {
  std::vector<bool> depends(function.values.size());
  for (const ValueId source : sources) depends[source] = true;
  extend_dependents(function, 0, depends);
  return depends;
}

std::vector<ValueId> ids_of(std::span<const Value> values) {
  std::vector<ValueId> ids;
  std::ranges::transform(values, std::back_inserter(ids), &Value::id);
  return ids;
}

Gradients differentiate(Value loss, std::span<const Value> sources) {
  const Value one = scalar_like(loss, 1);
  BackwardPass pass(loss.builder(), sources);
  pass.run_back_to(0, {loss}, {one});
  Gradients gradients;
  for (const Value source : sources) gradients.push_back(pass.total(source));
  return gradients;
}

}  // namespace weft::internal
