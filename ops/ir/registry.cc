#include <map>

#include "weft/ops/ir/op.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

std::map<std::string_view, Op> register_ops() {
  std::map<std::string_view, Op> ops;
  for (const auto family : {
           unary_ops,      binary_ops,       activation_ops,   softmax_ops,     reduction_ops,
           shape_ops,      slicing_ops,      gather_ops,       scatter_ops,     ordering_ops,
           binding_ops,    matmul_ops,       attention_ops,    convolution_ops, pooling_ops,
           batch_norm_ops, layer_norm_ops,   feature_ops,      recurrence_ops,  lstm_ops,
           gru_ops,        scan_ops,         random_ops,       guard_ops,       adam_ops,
           fused_ops,      image_fusion_ops, bf16_ops,         control_ops,     selection_ops,
           tree_ops,       cache_ops,        quantization_ops, integer_ops,     derivative_ops,
           ctc_ops,        custom_ops,       row_ops,
       }) {
    for (const Op& op : family()) ops.emplace(op.name, op);
  }
  return ops;
}

const std::map<std::string_view, Op>& registry() {
  static const std::map<std::string_view, Op> ops = register_ops();
  return ops;
}

}  // namespace

const Op& find_op(std::string_view name) {
  const auto found = registry().find(name);
  if (found == registry().end()) throw InvalidArgument("there is no op '", name, "'");
  return found->second;
}

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  for (const auto& [name, op] : registry()) ops.push_back(&op);
  return ops;
}

Value Backward::gradient(size_t result) const {
  if (gradients[result]) return *gradients[result];
  return zeros_like(results[result]);
}

}  // namespace weft::internal
