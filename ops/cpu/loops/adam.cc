#include "weft/ops/cpu/loops/adam.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/adam.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void adam_loop(const AdamStep& given, int64_t begin, int64_t end) {
  const AdamStep step = given;
  for_each_vector(end - begin, [&](auto lanes) HWY_ATTR {
    lanes.offset += begin;
    const auto scaled = [&](size_t i, float factor)
                            HWY_ATTR { return hn::Mul(lanes.load(step.before[i]), splat(factor)); };
    const Vector g = lanes.load(step.gradient);
    const Vector first = hn::MulAdd(g, splat(step.share1), scaled(1, step.beta1));
    Vector second = hn::MulAdd(hn::Mul(g, g), splat(step.share2), scaled(2, step.beta2));
    lanes.store(first, step.after[1]);
    lanes.store(second, step.after[2]);
    if (step.before[3] != nullptr) {
      second = hn::Max(second, lanes.load(step.before[3]));
      lanes.store(second, step.after[3]);
    }
    const Vector root = hn::MulAdd(hn::Sqrt(second), splat(step.correction), splat(step.epsilon));
    lanes.store(hn::NegMulAdd(hn::Div(first, root), splat(step.rate), scaled(0, step.kept)),
                step.after[0]);
  });
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(adam_loop);

void take_adam_step(const AdamStep& step, int64_t begin, int64_t end) {
  WEFT_DISPATCH(adam_loop)(step, begin, end);
}

}  // namespace weft::internal
#endif
