#include "weft/ops/ir/evaluate.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace weft::internal {
namespace {

Tensor allocate_bytes(int64_t count) { return Tensor::uninitialized(DType::U8, {count}); }

void* address_of(const Tensor& tensor) { return const_cast<void*>(tensor.data()); }

Tensor view_of(const Tensor& memory, const Layout& layout, int64_t offset = 0) {
  return Tensor::view(layout.dtype, layout.shape, layout.strides,
                      static_cast<char*>(address_of(memory)) + offset * element_bytes(layout.dtype),
                      std::make_shared<Tensor>(memory));
}

/// Larger values are left for the compiler, which can share and release them.
constexpr int64_t kMostEvaluated = 1 << 22;

bool can_evaluate(const Function& function, const Node& node) {
  return (node.op->prepare || node.op->decompose) &&
         std::ranges::all_of(node.results, [&](ValueId result) {
           const TensorType& type = function.type(result);
           return type.is_concrete() && type.shape().num_elements() <= kMostEvaluated;
         });
}

/// The nodes that `value` needs, last first. Empty unless they read only constants.
std::optional<std::vector<const Node*>> find_recipe(Value value) {
  const Function& function = value.builder().function();
  std::vector<const Node*> recipe;
  // A later node has higher results.
  for (std::set<ValueId> wanted = {value.id()}; !wanted.empty();) {
    const Node* node = value.builder().producer(*wanted.rbegin());
    if (node == nullptr || !can_evaluate(function, *node)) return std::nullopt;
    for (const ValueId result : node->results) wanted.erase(result);
    for (const ValueId input : node->inputs) {
      if (!function.values[input].constant) wanted.insert(input);
    }
    recipe.push_back(node);
  }
  return recipe;
}

std::optional<std::vector<Tensor>> evaluate_in_parts(const Node& node,
                                                     const std::vector<Tensor>& inputs) {
  if (!node.op->decompose) return std::nullopt;
  FunctionBuilder builder;
  Values arguments;
  for (const Tensor& input : inputs) arguments.push_back(builder.constant(input));
  std::vector<Tensor> results;
  for (const Value result : node.op->decompose(arguments, node.attributes)) {
    const std::optional<Tensor> tensor = evaluate(result);
    if (!tensor) return std::nullopt;
    results.push_back(*tensor);
  }
  return results;
}

}  // namespace

Tensor arrange(const Tensor& source, const Layout& layout) {
  if (Layout::of(source) == layout) return source;
  const Tensor readable = Layout::of(source).is_dense() ? source : source.contiguous();
  const Tensor bytes = allocate_bytes(layout.bytes());
  void* const from = address_of(readable);
  void* const to = address_of(bytes);
  KernelRequest request{.inputs = {Layout::of(readable)}, .results = {layout}};
  const Kernel reorder = prepare_reorder(request);
  reorder.run({{&from, 1}, {&to, 1}, address_of(allocate_bytes(request.scratch_bytes))});
  return bytes;
}

std::optional<std::vector<Tensor>> evaluate(const Op& op, const std::vector<Tensor>& inputs,
                                            const Attributes& attributes) {
  KernelRequest request{.attributes = &attributes};
  Types types;
  for (const Tensor& input : inputs) {
    request.inputs.push_back(Layout::of(input));
    request.constants.push_back(&input);
    types.push_back(constant_type(input));
  }
  for (const TensorType& type : op.infer(types, attributes)) {
    request.results.push_back(Layout::row_major(type.dtype, type.shape()));
  }
  std::vector<Tensor> results;
  results.reserve(request.results.size());
  if (std::ranges::all_of(request.results, [](const Layout& each) { return each.bytes() == 0; })) {
    for (const Layout& each : request.results)
      results.push_back(Tensor::zeros(each.dtype, each.shape));
    return results;
  }
  if (!op.prepare) return std::nullopt;
  const Kernel kernel = op.prepare(request);
  const auto is_packed = [](const Layout& layout) { return layout.packing != nullptr; };
  if ((!kernel.run && request.views.empty()) || std::ranges::any_of(request.results, is_packed)) {
    return std::nullopt;
  }

  std::vector<Tensor> arranged;
  std::vector<void*> addresses;
  addresses.reserve(inputs.size() + request.results.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    addresses.push_back(address_of(arranged.emplace_back(arrange(inputs[i], request.inputs[i]))));
  }
  for (const KernelRequest::View& view : request.views) {
    results.push_back(view_of(arranged[0], request.results[view.result], view.offset));
  }
  if (!results.empty()) return results;
  for (const Layout& layout : request.results) {
    addresses.push_back(
        address_of(results.emplace_back(view_of(allocate_bytes(layout.bytes()), layout))));
  }
  const std::span<void* const> all = addresses;
  kernel.run({all.first(inputs.size()), all.subspan(inputs.size()),
              address_of(allocate_bytes(request.scratch_bytes))});
  return results;
}

std::optional<Tensor> evaluate(Value value) {
  if (const Tensor* constant = constant_of(value)) return *constant;
  const Function& function = value.builder().function();
  const auto recipe = find_recipe(value);
  if (!recipe) return std::nullopt;
  std::map<ValueId, Tensor> computed;
  for (const Node* node : *recipe | std::views::reverse) {
    std::vector<Tensor> inputs;
    for (const ValueId input : node->inputs) {
      const Tensor* constant = function.values[input].constant.get();
      inputs.push_back(constant ? *constant : computed.at(input));
    }
    auto results = evaluate(*node->op, inputs, node->attributes);
    if (!results) results = evaluate_in_parts(*node, inputs);
    if (!results) return std::nullopt;
    for (size_t i = 0; i < results->size(); ++i) computed.emplace(node->results[i], (*results)[i]);
  }
  return computed.at(value.id()).contiguous();
}

Tensor evaluate(const Function& function) {
  std::vector<int> uses = count_uses(function);
  std::map<ValueId, Tensor> computed;
  const auto read = [&](ValueId value) {
    if (function.values[value].constant) return *function.values[value].constant;
    return --uses[value] > 0 ? computed.at(value) : computed.extract(value).mapped();
  };
  for (const Node& node : function.nodes) {
    std::vector<Tensor> inputs;
    std::ranges::transform(node.inputs, std::back_inserter(inputs), read);
    const std::vector<Tensor> results = evaluate(*node.op, inputs, node.attributes).value();
    for (size_t i = 0; i < results.size(); ++i) computed.emplace(node.results[i], results[i]);
  }
  return read(function.outputs[0].value);
}

}  // namespace weft::internal
