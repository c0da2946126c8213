#include "weft/ops/cpu/loops/gru.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/gru.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

void gru_loop(const GruStep step, float* hidden) {
  const int64_t units = step.units;
  for (int64_t row = 0; row < step.batch; ++row) {
    float* const gates = step.gates + row * 3 * units;
    const int64_t at = row * units;
    for_each_vector(step.count, [&](auto lanes) HWY_ATTR {
      lanes.store(sigmoid(lanes.load(gates)), gates);
      lanes.store(sigmoid(lanes.load(gates + units)), gates + units);
    });
    // A second pass keeps the chain of dependent instructions short enough to overlap.
    for_each_vector(step.count, [&](auto lanes) HWY_ATTR {
      const Vector update = lanes.load(gates);
      const Vector candidate =
          tanh(hn::MulAdd(lanes.load(gates + units), lanes.load(step.recalled + at),
                          lanes.load(gates + 2 * units)));
      lanes.store(candidate, gates + 2 * units);
      lanes.store(hn::MulAdd(update, lanes.load(step.hidden_before + at),
                             hn::NegMulAdd(update, candidate, candidate)),
                  hidden + at);
    });
  }
}

void gru_gradient_loop(const GruStep step, float* product_gradients, float* hidden_gradient) {
  const int64_t units = step.units;
  for (int64_t row = 0; row < step.batch; ++row) {
    float* const gates = step.gates + row * 3 * units;
    float* const products = product_gradients + row * 3 * units;
    const int64_t at = row * units;
    for_each_vector(step.count, [&](auto lanes) HWY_ATTR {
      const Vector update = lanes.load(gates);
      const Vector reset = lanes.load(gates + units);
      const Vector candidate = lanes.load(gates + 2 * units);
      const Vector of_hidden = lanes.load(hidden_gradient + at);
      const Vector of_update = through_sigmoid(
          hn::Mul(of_hidden, hn::Sub(lanes.load(step.hidden_before + at), candidate)), update);
      const Vector of_candidate =
          through_tanh(hn::NegMulAdd(update, of_hidden, of_hidden), candidate);
      const Vector of_reset =
          through_sigmoid(hn::Mul(of_candidate, lanes.load(step.recalled + at)), reset);
      lanes.store(of_update, gates);
      lanes.store(of_reset, gates + units);
      lanes.store(of_candidate, gates + 2 * units);
      lanes.store(of_update, products);
      lanes.store(of_reset, products + units);
      lanes.store(hn::Mul(of_candidate, reset), products + 2 * units);
      lanes.store(hn::Mul(of_hidden, update), hidden_gradient + at);
    });
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(gru_loop);
HWY_EXPORT(gru_gradient_loop);

void gru_forward(const GruStep& step, float* hidden) { WEFT_DISPATCH(gru_loop)(step, hidden); }

void gru_backward(const GruStep& step, float* product_gradients, float* hidden_gradient) {
  WEFT_DISPATCH(gru_gradient_loop)(step, product_gradients, hidden_gradient);
}

}  // namespace weft::internal
#endif
