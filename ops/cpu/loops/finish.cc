#include "weft/ops/cpu/loops/finish.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/finish.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

void finish_row(const Finish::Step& step, const float* operand, float* row, int64_t columns) {
  const auto map = [&](const auto& function) HWY_ATTR {
    for_each_vector(columns,
                    [&](auto lanes) HWY_ATTR { lanes.store(function(lanes.load(row)), row); });
  };
  const auto combine = [&](const auto& function) HWY_ATTR {
    const bool is_scalar = step.operand.column_step == 0;
    for_each_vector(columns, [&](auto lanes) HWY_ATTR {
      lanes.store(function(lanes.load(row), is_scalar ? splat(*operand) : lanes.load(operand)),
                  row);
    });
  };
  using enum PostOp::Kind;
  // clang-format off
  switch (step.kind) {
    case Add:       return combine([](Vector x, Vector y) HWY_ATTR { return hn::Add(x, y); });
    case Multiply:  return combine([](Vector x, Vector y) HWY_ATTR { return hn::Mul(x, y); });
    case Gate:      return combine([](Vector x, Vector y) HWY_ATTR { return gate(x, y); });
    case Relu:      return map([](Vector x) HWY_ATTR { return hn::Max(splat(0), x); });
    case Relu6:     return map([](Vector x) HWY_ATTR { return clamp(x, splat(0), splat(6)); });
    case Sigmoid:   return map([](Vector x) HWY_ATTR { return sigmoid(x); });
    case Tanh:      return map([](Vector x) HWY_ATTR { return tanh(x); });
    case Gelu:      return map([](Vector x) HWY_ATTR { return gelu(x); });
    case GeluTanh:  return map([](Vector x) HWY_ATTR { return gelu_tanh(x); });
    case Swish:     return map([](Vector x) HWY_ATTR { return swish(x); });
    case HardSwish: return map([](Vector x) HWY_ATTR { return hard_swish(x); });
  }
  // clang-format on
}

void apply_steps(const Finish& finish, float* result, int64_t result_step, int64_t rows,
                 int64_t columns) {
  for (const Finish::Step& step : std::span(finish.steps).first(finish.num_steps)) {
    for (int64_t row = 0; row < rows; ++row)
      finish_row(step, step.operand.from(row, 0).data, result + row * result_step, columns);
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(apply_steps);

void finish_steps(const Finish& finish, float* result, int64_t result_step, int64_t rows,
                  int64_t columns) {
  WEFT_DISPATCH(apply_steps)(finish, result, result_step, rows, columns);
}

}  // namespace weft::internal
#endif
