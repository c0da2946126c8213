// Mixed precision: the two operands of each convolution and matrix product, forwards and backwards,
// are rounded to bfloat16. Sums, biases and everything else stay f32.
#include <mutex>

#include "weft/core/system/log.h"
#include "weft/graph/compiler/passes.h"
#include "weft/ops/families/bf16.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

/// A convolution that is grouped, or pointwise between few channels, does too little arithmetic on
/// each element to repay the conversions.
bool repays_rounding(const Node& node, const Values& inputs, const Function& function) {
  constexpr int64_t kLeastPerElement = 48;
  if (!node.attributes.contains("groups")) return true;
  if (node.attributes.integer("groups") > 1) return false;
  const Shape weight = node.op->name == "convolution_backward_weights"
                           ? function.type(node.results[0]).shape()
                           : shape_of(inputs[1]);
  const int64_t pairs = weight[0] * weight[1];
  return weight.num_elements() > pairs || pairs >= kLeastPerElement * (weight[0] + weight[1]);
}

}  // namespace

Precision usable_precision(Precision wanted) {
  if (wanted != Precision::BF16 || has_native_bf16()) return wanted;
  static std::once_flag warned;
  std::call_once(warned, [] {
    log_message(LogLevel::Warning, "this CPU has no bf16 instructions, so weft computes in f32");
  });
  return Precision::F32;
}

Function lower_precision(const Function& function, bool simulate) {
  return rewrite(function, [&](FunctionBuilder& builder, const Node& node, Values inputs) {
    const Op* narrow = find_bf16_twin(*node.op);
    if (narrow == nullptr || inputs[0].dtype() != DType::F32 ||
        !repays_rounding(node, inputs, function))
      return builder.emit(*node.op, inputs, node.attributes);
    for (size_t i = 0; i < 2; ++i) {
      if (simulate) {
        inputs[i] = cast(cast(inputs[i], DType::BF16), DType::F32);
      } else if (i == 0 || !has_weight(*node.op, inputs[1].type())) {
        inputs[i] = cast(inputs[i], DType::BF16);
      }
    }
    return builder.emit(simulate ? *node.op : *narrow, inputs, node.attributes);
  });
}

}  // namespace weft::internal
