// Mixed precision: the two operands of each convolution and matrix product, forwards and backwards,
// are rounded to bfloat16. Sums, biases and everything else stay f32.
#include <mutex>

#include "weft/core/system/log.h"
#include "weft/graph/compiler/passes.h"
#include "weft/ops/families/bf16.h"
#include "weft/ops/math.h"

namespace weft::internal {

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
    // A grouped convolution does too little arithmetic per element to repay the conversions.
    if (narrow == nullptr || inputs[0].dtype() != DType::F32 ||
        (node.attributes.contains("groups") && node.attributes.integer("groups") > 1))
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
