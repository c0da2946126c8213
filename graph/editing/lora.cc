#include "weft/graph/editing/lora.h"

#include <algorithm>
#include <set>

#include "weft/core/array/tensor_math.h"
#include "weft/core/text/wording.h"
#include "weft/graph/adapters.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/editing/products.h"
#include "weft/graph/names.h"
#include "weft/graph/vertices/layers.h"
#include "weft/graph/vertices/op_vertex.h"
#include "weft/ops/array_matmul.h"

namespace weft {

using namespace internal;

namespace {

bool is_chosen(const AdaptableProduct& product, const std::string& pattern) {
  const auto fits = [&](const std::string& name) { return matches_within(pattern, name); };
  return fits(product.name) || std::ranges::any_of(product.vertices, fits);
}

/// Makes an imported vertex multiply by a new weight, and drops the inputs that this makes
/// needless.
void multiply_by_weight(GraphNode& node, const std::string& weight, const TensorType& type) {
  bool is_done = false;
  Function body =
      prune(rewrite(*as_imported(node.vertex)->inference, [&](FunctionBuilder& builder,
                                                              const Node& each, Values inputs) {
        if (each.op->name == "matmul" && inputs[1].rank() == 2 && !std::exchange(is_done, true))
          inputs[1] = builder.input(Role::Parameter, weight, type);
        return builder.emit(*each.op, inputs, each.attributes);
      }));
  if (!is_done)
    throw Unsupported("vertex '", node.name, "' has no product to merge an adapter into");
  const std::vector<int> uses = count_uses(body);
  std::erase_if(body.inputs, [&](const Port& port) { return uses[port.value] == 0; });
  const std::vector<std::string> given = std::exchange(node.inputs, {});
  for (Port& port : body.inputs) {
    if (port.role != Role::Data) continue;
    node.inputs.push_back(given.at(std::stoul(port.name)));
    port.name = join_text(node.inputs.size() - 1);
  }
  const OpVertex ops = {std::make_shared<const Function>(std::move(body)), nullptr, true};
  node.vertex = {"weft.Product", {}, detail::hold(ops)};
}

}  // namespace

ComputationGraph add_lora(const ComputationGraph& graph, const LoraOptions& options) {
  require_count("rank", options.rank);
  const double alpha = options.alpha.value_or(static_cast<double>(options.rank));
  require_positive("alpha", alpha);
  if (options.patterns.empty()) throw InvalidArgument("`patterns` names no product to adapt");
  const std::vector<AdaptableProduct> products = find_adaptable_products(graph.data());
  GraphData data = graph.data();
  for (const std::string& pattern : options.patterns) {
    bool has_match = false;
    for (const AdaptableProduct& product : products) {
      if (!is_chosen(product, pattern)) continue;
      has_match = true;
      if (graph.data().adapters.contains(product.name))
        throw InvalidArgument(
            "'", product.name,
            "' has an adapter already; train that one, or fold it in with `merge_lora()`");
      data.adapters[product.name] = alpha / static_cast<double>(options.rank) / product.unit;
      const Random random = Random(options.seed).fork(down_weight(product.name));
      data.weights[down_weight(product.name)] = {
          Initializer().generate({options.rank, product.in}, random)};
      data.weights[up_weight(product.name)] = {
          Tensor::zeros(DType::F32, {product.out, options.rank})};
    }
    if (!has_match)
      throw InvalidArgument("'", pattern, "' matches none of the products ",
                            text::quoted_list(names_of(products)));
  }
  data = assemble(std::move(data)).data();
  std::set<std::string> trained;
  for (const auto& [name, factor] : data.adapters)
    trained.insert({down_weight(name), up_weight(name)});
  for (GraphNode& node : data.nodes) node.frozen = true;
  train_only(data, trained);
  return ComputationGraph(std::move(data));
}

ComputationGraph merge_lora(const ComputationGraph& graph) {
  GraphData data = graph.data();
  const std::vector<std::string> trained = trained_parameters(data);
  for (const AdaptableProduct& product : find_adaptable_products(data)) {
    const auto adapter = data.adapters.extract(product.name);
    if (!adapter) continue;
    // Its vertex may share another's adapter, under that one's name.
    const std::vector<std::string>& own = graph.node(product.vertices[0]).weights;
    const NdArray<float> down(
        graph.weight(product.constant ? own.end()[-2] : down_weight(product.name)));
    const NdArray<float> up(graph.weight(product.constant ? own.back() : up_weight(product.name)));
    const Tensor change = Tensor(matmul(up, down)) * adapter.mapped();
    const std::string name = product.constant ? product.name + ".weight" : product.name;
    const Tensor matrix = product.constant ? product.constant() : graph.weight(name);
    data.weights[name] = {
        (matrix + (product.has_output_rows ? change : change.transpose({1, 0}))).contiguous()};
    if (product.constant) {
      multiply_by_weight(*std::ranges::find(data.nodes, product.name, &GraphNode::name), name,
                         TensorType::of(matrix));
    }
  }
  if (!data.adapters.empty()) {
    throw Unsupported("the adapter of '", data.adapters.begin()->first,
                      "' cannot be merged, since something else reads that weight");
  }
  data = assemble(std::move(data), 0).data();  // With a seed it drops what nothing uses now.
  train_only(data, {trained.begin(), trained.end()});
  return ComputationGraph(std::move(data));
}

}  // namespace weft
