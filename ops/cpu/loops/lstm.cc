#include "weft/ops/cpu/loops/lstm.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/lstm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

void lstm_loop(const LstmStep step, float* cell, float* hidden) {
  const int64_t units = step.units;
  for (int64_t row = 0; row < step.batch; ++row) {
    float* const gates = step.gates + row * 4 * units;
    const int64_t at = row * units;
    for_each_vector(step.count, [&](auto lanes) HWY_ATTR {
      const Vector input = sigmoid(lanes.load(gates));
      const Vector forget = sigmoid(lanes.load(gates + units));
      const Vector candidate = tanh(lanes.load(gates + 2 * units));
      lanes.store(input, gates);
      lanes.store(forget, gates + units);
      lanes.store(candidate, gates + 2 * units);
      lanes.store(hn::MulAdd(forget, lanes.load(step.cell_before + at), hn::Mul(input, candidate)),
                  cell + at);
    });
    // A second pass keeps the chain of dependent instructions short enough to overlap.
    for_each_vector(step.count, [&](auto lanes) HWY_ATTR {
      const Vector output = sigmoid(lanes.load(gates + 3 * units));
      lanes.store(output, gates + 3 * units);
      lanes.store(hn::Mul(output, tanh(lanes.load(cell + at))), hidden + at);
    });
  }
}

void lstm_gradient_loop(const LstmStep step, const float* cell, const float* hidden_gradient,
                        float* cell_gradient) {
  const int64_t units = step.units;
  for (int64_t row = 0; row < step.batch; ++row) {
    float* const gates = step.gates + row * 4 * units;
    const int64_t at = row * units;
    for_each_vector(step.count, [&](auto lanes) HWY_ATTR {
      const Vector input = lanes.load(gates);
      const Vector forget = lanes.load(gates + units);
      const Vector candidate = lanes.load(gates + 2 * units);
      const Vector output = lanes.load(gates + 3 * units);
      const Vector shown = tanh(lanes.load(cell + at));
      const Vector of_hidden = lanes.load(hidden_gradient + at);
      const Vector of_cell =
          hn::Add(lanes.load(cell_gradient + at), through_tanh(hn::Mul(of_hidden, output), shown));
      lanes.store(through_sigmoid(hn::Mul(of_cell, candidate), input), gates);
      lanes.store(through_sigmoid(hn::Mul(of_cell, lanes.load(step.cell_before + at)), forget),
                  gates + units);
      lanes.store(through_tanh(hn::Mul(of_cell, input), candidate), gates + 2 * units);
      lanes.store(through_sigmoid(hn::Mul(of_hidden, shown), output), gates + 3 * units);
      lanes.store(hn::Mul(of_cell, forget), cell_gradient + at);
    });
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(lstm_loop);
HWY_EXPORT(lstm_gradient_loop);

void lstm_forward(const LstmStep& step, float* cell, float* hidden) {
  WEFT_DISPATCH(lstm_loop)(step, cell, hidden);
}

void lstm_backward(const LstmStep& step, const float* cell, const float* hidden_gradient,
                   float* cell_gradient) {
  WEFT_DISPATCH(lstm_gradient_loop)(step, cell, hidden_gradient, cell_gradient);
}

}  // namespace weft::internal
#endif
