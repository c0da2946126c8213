#include "weft/graph/editing/quantizable.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "weft/graph/adapters.h"
#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/graph/lowering.h"
#include "weft/graph/names.h"
#include "weft/graph/wiring.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// A smaller matrix saves nothing.
constexpr int64_t kLeastMatrixElements = 256;

/// The multiplications for each element of a convolution's input that repay two passes over it.
constexpr int64_t kLeastWorkPerElement = 192;

bool repays_rounding(const Node& convolution, const Shape& weight) {
  const int64_t strides = Shape(convolution.attributes.integers("strides")).num_elements();
  return convolution.attributes.integer("groups") == 1 && weight[1] >= 32 &&
         weight.num_elements() / weight[1] / strides >= kLeastWorkPerElement;
}

/// Follows each parameter, vertex by vertex, to the ops that read it.
class WeightReaders {
 public:
  explicit WeightReaders(const GraphData& graph) : graph_(graph) {
    for (const auto& [name, factor] : graph.adapters)
      refused_.insert({down_weight(name), up_weight(name)});
  }

  void add(Lowering& lowering, const GraphNode& vertex, std::span<const Node> nodes) {
    const Function& function = lowering.builder().function();
    for (const Port& port :
         std::span(function.inputs).subspan(std::exchange(ports_, function.inputs.size()))) {
      if (port.role == Role::Parameter && !graph_.weights.at(port.name).steps)
        views_[port.value] = {port.name};
    }
    for (const Node& node : nodes) {
      for (size_t slot = 0; slot < node.inputs.size() && !node.op->reads_type_only; ++slot) {
        const auto found = views_.find(node.inputs[slot]);
        if (found == views_.end()) continue;
        const View view = found->second;
        if (node.op->name == "transpose" && function.type(node.inputs[0]).rank() == 2) {
          views_[node.results[0]] = {
              view.name,
              view.is_transposed != (normalize_axis(node.attributes.integers("order")[0], 2) == 1)};
        } else if (!add_layer(lowering, vertex, node, slot, view)) {
          refused_.insert(view.name);
        }
      }
    }
  }

  std::vector<QuantizableWeight> finish() {
    std::erase_if(weights_,
                  [&](const QuantizableWeight& weight) { return refused_.contains(weight.name); });
    for (QuantizableWeight& weight : weights_) {
      if (without_fixed_steps_.contains(weight.name)) weight.inputs = weight.results = {};
    }
    return std::move(weights_);
  }

 private:
  struct View {
    std::string name;
    bool is_transposed = false;
  };

  bool add_layer(Lowering& lowering, const GraphNode& vertex, const Node& node, size_t slot,
                 const View& view) {
    const std::string_view op = node.op->name;
    const Shape shape = graph_.weights.at(view.name).type().shape();
    const bool is_matrix = shape.rank() == 2 && shape.num_elements() >= kLeastMatrixElements;
    const bool is_table =
        op == "take" && slot == 0 && is_matrix && axis_attribute(node.attributes, 2) == 0;
    const bool is_product = op == "matmul" && slot == 1 && is_matrix;
    if (!is_table && !is_product && (op != "convolution" || slot != 1)) return false;
    const int64_t axis =
        (is_product && !is_set(node.attributes, "transpose_right")) != view.is_transposed ? 1 : 0;
    auto weight = std::ranges::find(weights_, view.name, &QuantizableWeight::name);
    if (weight == weights_.end()) weight = weights_.insert(weight, {view.name, shape, axis});
    weight->is_table |= is_table;
    weight->is_factor |= is_product;
    if (op == "convolution") weight->repays_rounding &= repays_rounding(node, shape);

    Value x = lowering.builder().value(node.inputs[0]);
    const bool has_steps = is_product && x.rank() > 2;
    while (const std::optional<Made> moved = made_by(x, "transpose")) {
      if (std::ranges::any_of(vertex.inputs, [&](const std::string& name) {
            return lowering.value(name).id() == x.id();
          }))
        break;
      x = moved->inputs[0];
    }
    const auto input = std::ranges::find(
        vertex.inputs, x.id(), [&](const std::string& name) { return lowering.value(name).id(); });
    if (is_table || has_steps || input == vertex.inputs.end()) {
      without_fixed_steps_.insert(view.name);
    } else {
      weight->inputs.push_back(*input);
      weight->results.push_back(vertex.name);
    }
    return weight->axis == axis;
  }

  const GraphData& graph_;
  size_t ports_ = 0;
  std::unordered_map<ValueId, View> views_;
  std::vector<QuantizableWeight> weights_;
  std::set<std::string> refused_;
  std::set<std::string> without_fixed_steps_;
};

/// The ops that the elements of these values pass through.
std::vector<const Node*> ops_on(std::set<ValueId> values, std::span<const Node> nodes) {
  std::vector<const Node*> found;
  for (const Node& node : nodes) {
    if (node.op->reads_type_only ||
        std::ranges::none_of(node.inputs, [&](ValueId input) { return values.contains(input); }))
      continue;
    values.insert(node.results.begin(), node.results.end());
    found.push_back(&node);
  }
  return found;
}

}  // namespace

Quantizable::Quantizable(const ComputationGraph& graph) {
  Lowering lowering(graph.data(), {});
  WeightReaders readers(graph.data());
  const std::set<std::string> varying = reached_from(graph, names_of(graph.inputs()));
  for (const GraphNode& vertex : graph.nodes()) {
    const size_t first = lowering.builder().function().nodes.size();
    lowering.add(vertex);
    const auto nodes = std::span(lowering.builder().function().nodes).subspan(first);
    readers.add(lowering, vertex, nodes);

    Step step{.result = vertex.name};
    std::set<ValueId> values;
    for (const std::string& name : vertex.inputs) {
      if (!varying.contains(name) || lowering.value(name).dtype() != DType::F32) continue;
      values.insert(lowering.value(name).id());
      step.inputs.push_back(name);
    }
    const std::vector<const Node*> ops = ops_on(values, nodes);
    const auto all_are = [&](const auto& fits) {
      return std::ranges::all_of(ops, fits) && lowering.value(vertex.name).dtype() == DType::F32;
    };
    if (step.inputs.size() == 1 &&
        all_are([](const Node* node) { return moves_elements(*node->op, node->attributes); })) {
      step.kind = Kind::Move;
    } else if (step.inputs.size() == 1 &&
               all_are([](const Node* node) { return node->op->loop || node->op->post_op; })) {
      step.kind = Kind::Pointwise;
    } else if (step.inputs.size() > 1 && all_are([](const Node* node) {
                 return node->op->name == "add" || node->op->name == "concatenate" ||
                        node->op->name == "expect_sizes";
               })) {
      step.kind = Kind::Join;
    }
    if (ops.empty() && lowering.value(vertex.name).dtype() != DType::F32) continue;
    for (const std::string& name : step.inputs) readers_[name].push_back(steps_.size());
    steps_.push_back(std::move(step));
  }
  for (const NamedType& output : graph.outputs()) readers_.erase(output.name);
  weights_ = readers.finish();
}

std::string Quantizable::end_of_chain(std::string tensor) const {
  for (;;) {
    const auto readers = readers_.find(tensor);
    if (readers == readers_.end() || readers->second.size() != 1) return tensor;
    const Step& next = steps_[readers->second[0]];
    if (next.kind != Kind::Pointwise && next.kind != Kind::Move) return tensor;
    tensor = next.result;
  }
}

std::map<std::string, std::string> Quantizable::find_roundings(
    const std::set<std::string>& weights) const {
  std::map<std::string, std::string> rounded;
  std::set<std::string> convolved;
  for (const QuantizableWeight& weight : weights_) {
    if (!weights.contains(weight.name)) continue;
    for (const std::string& input : weight.inputs) rounded.emplace(input, input);
    if (weight.shape.rank() > 2) convolved.insert(weight.results.begin(), weight.results.end());
  }
  // To round what no such layer will read would only lose digits.
  std::set<std::string> wanted;
  for (const Step& step : steps_ | std::views::reverse) {
    if (rounded.contains(step.result) || wanted.contains(step.result))
      wanted.insert(step.inputs.begin(), step.inputs.end());
  }
  const auto is_rounded = [&](const std::string& name) { return rounded.contains(name); };
  for (const Step& step : steps_) {
    if (convolved.contains(step.result) ||
        (step.kind == Kind::Join && std::ranges::all_of(step.inputs, is_rounded))) {
      if (const std::string end = end_of_chain(step.result); wanted.contains(end))
        rounded.emplace(end, end);
    }
    if (step.kind == Kind::Move && is_rounded(step.inputs[0]) && wanted.contains(step.result))
      rounded[step.result] = rounded.at(step.inputs[0]);
  }
  return rounded;
}

}  // namespace weft::internal
