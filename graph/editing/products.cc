#include "weft/graph/editing/products.h"

#include <algorithm>
#include <set>

#include "weft/core/array/tensor_math.h"
#include "weft/graph/adapters.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/graph/lowering.h"
#include "weft/graph/vertices/op_vertex.h"
#include "weft/ops/ir/evaluate.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// After ONNX's MatMulInteger, the sums are multiplied by the product of both operands' scales.
double unit_of_sums(FunctionBuilder& builder, ValueId sums) {
  const std::vector<Node>& nodes = builder.function().nodes;
  const auto reader = [&](std::string_view op) {
    return std::ranges::find_if(nodes, [&](const Node& node) {
      return node.op->name == op && std::ranges::count(node.inputs, sums) > 0;
    });
  };
  const auto scaling = reader("multiply");
  if (reader("exact") == nodes.end() || scaling == nodes.end()) return 1;
  const std::optional<Made> scales =
      made_by(builder.value(scaling->inputs[scaling->inputs[0] == sums ? 1 : 0]), "multiply");
  for (const Value scale : scales ? scales->inputs : Values()) {
    if (is_stored(scale)) return mean(compute_stored(scale)).item<double>();
  }
  return 1;
}

class ProductSurvey {
 public:
  explicit ProductSurvey(const GraphData& graph) : graph_(graph), lowering_(graph, {}) {}

  std::vector<AdaptableProduct> run() {
    for (const GraphNode& vertex : graph_.nodes) {
      const size_t first = nodes().size();
      lowering_.add(vertex);
      bool is_first = true;
      for (const Node& node : std::span(nodes()).subspan(first)) {
        const Values inputs = lowering_.builder().values(node.inputs);
        const bool is_layer = is_linear_layer(*node.op, inputs);
        if (is_layer) add_product(vertex, node, std::exchange(is_first, false));
        for (size_t slot = 0; slot < inputs.size(); ++slot) {
          if ((is_layer && slot == 1) || node.op->reads_type_only || node.op->name == "transpose")
            continue;
          if (const auto weight = weight_behind(inputs[slot], lowering_.parameter_values()))
            refused_.insert(weight->name);
        }
      }
    }
    for (const auto& [index, sums] : constant_sums_)
      products_[index].unit = unit_of_sums(lowering_.builder(), sums);
    std::erase_if(products_,
                  [&](const AdaptableProduct& product) { return refused_.contains(product.name); });
    return std::move(products_);
  }

 private:
  const std::vector<Node>& nodes() { return lowering_.builder().function().nodes; }

  void add_product(const GraphNode& vertex, const Node& node, bool is_first) {
    const Value matrix = lowering_.builder().value(node.inputs[1]);
    const bool is_transposed = is_set(node.attributes, "transpose_right");
    AdaptableProduct product = {vertex.name,
                                {vertex.name},
                                matrix.fixed_size(is_transposed ? 1 : 0),
                                matrix.fixed_size(is_transposed ? 0 : 1),
                                is_transposed};
    if (const std::optional<WeightView> view =
            weight_behind(matrix, lowering_.parameter_values())) {
      product.name = view->name;
      product.has_output_rows = is_transposed != view->is_transposed;
      add_weight(product);
    } else if (is_first && as_imported(vertex.vertex) != nullptr && is_stored(matrix)) {
      FunctionBuilder body;
      body.output(Role::Data, "0", copy_stored(matrix, body));
      product.constant = [function = body.finish()] { return evaluate(function); };
      constant_sums_.emplace_back(products_.size(), node.results[0]);
      products_.push_back(std::move(product));
    }
  }

  void add_weight(const AdaptableProduct& product) {
    const Weight& weight = graph_.weights.at(product.name);
    if (weight.steps && !weight.is_quantized()) refused_.insert(product.name);
    const auto known = std::ranges::find(products_, product.name, &AdaptableProduct::name);
    if (known == products_.end()) return products_.push_back(product);
    known->vertices.push_back(product.vertices[0]);
    if (known->has_output_rows != product.has_output_rows) refused_.insert(product.name);
  }

  const GraphData& graph_;
  Lowering lowering_;
  std::vector<AdaptableProduct> products_;
  /// The positions of the products by constants, and their results.
  std::vector<std::pair<size_t, ValueId>> constant_sums_;
  std::set<std::string> refused_;
};

}  // namespace

std::vector<AdaptableProduct> find_adaptable_products(GraphData graph) {
  graph.adapters.clear();
  return ProductSurvey(graph).run();
}

}  // namespace weft::internal
