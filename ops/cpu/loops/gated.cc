#include "weft/ops/cpu/loops/gated.h"

#include "weft/core/loops/blocks.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/gated.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector gelu_slope(Vector x) {
  const Normal normal(x);
  return hn::MulAdd(x, normal.density, normal.below);
}

/// The slope of x * sigmoid(u), given u and its slope times x.
HWY_INLINE Vector sigmoid_gate_slope(Vector u, Vector stretch) {
  const Vector gate = sigmoid(u);
  return hn::MulAdd(hn::NegMulAdd(gate, gate, gate), stretch, gate);
}

HWY_INLINE Vector gelu_tanh_slope(Vector x) {
  const Vector square = hn::Mul(x, x);
  return sigmoid_gate_slope(hn::Mul(x, polynomial(square, kGeluLinear, kGeluCubic)),
                            hn::Mul(x, polynomial(square, kGeluLinear, 3 * kGeluCubic)));
}

HWY_INLINE Vector swish_slope(Vector x) { return sigmoid_gate_slope(x, x); }

/// With `Scales`, the function's result is multiplied by a second source.
template <Vector (*Function)(Vector), bool Scales>
void apply(const Block& block) {
  constexpr DType kFloat = DType::F32;
  if (!has_dense_rows(block, Scales ? 3 : 2)) {
    return Scales ? run_staged(apply<Function, Scales>, {kFloat, kFloat, kFloat}, block)
                  : run_staged(apply<Function, Scales>, {kFloat, kFloat}, block);
  }
  for (int64_t row = 0; row < block.rows; ++row) {
    float* const result = row_of<float>(block.operands[0], row);
    const float* const x = row_of<float>(block.operands[1], row);
    const float* const factor = Scales ? row_of<float>(block.operands[2], row) : nullptr;
    for_each_vector(block.columns, [&](auto lanes) HWY_ATTR {
      const Vector value = Function(lanes.load(x));
      lanes.store(Scales ? hn::Mul(value, lanes.load(factor)) : value, result);
    });
  }
}

GatedLoops loops_for_gate(PostOp::Kind kind) {
  if (kind == PostOp::Kind::Gelu) return {apply<gelu, false>, apply<gelu_slope, true>};
  if (kind == PostOp::Kind::GeluTanh)
    return {apply<gelu_tanh, false>, apply<gelu_tanh_slope, true>};
  return {apply<swish, false>, apply<swish_slope, true>};
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(loops_for_gate);

GatedLoops gated_loops(PostOp::Kind kind) { return WEFT_DISPATCH(loops_for_gate)(kind); }

}  // namespace weft::internal
#endif
