// What the kernels of the LSTM and the GRU share. Each thread owns some units, so a step needs one
// meeting of the threads.
#pragma once

#include <algorithm>
#include <cstring>

#include "weft/ops/cpu/product.h"
#include "weft/ops/ir/function_builder.h"
#include "weft/ops/neural.h"
#include "weft/ops/structure.h"

namespace weft::internal {

/// The gradient of the weight on the hidden state, from that of its products at each step.
inline Value recurrent_weight_gradient(Value of_products, Value first_hidden, Value hidden) {
  const Value before = concatenate({unsqueeze(first_hidden, 0), slice(hidden, 0, 0, -1)}, 0);
  const auto as_matrix = [](Value sequence) {
    return reshape(sequence, {-1, size_of(sequence, 2)});
  };
  return matmul(swap_axes(as_matrix(of_products), 0, 1), as_matrix(before));
}

/// In both directions the first input is the gates, and the result `gates_result` replaces it.
class RecurrentSteps {
 public:
  RecurrentSteps(KernelRequest& request, size_t gates_result)
      : length(request.inputs[0].shape[0]),
        batch(request.inputs[0].shape[1]),
        units(request.inputs[1].shape[1]),
        gates_(request.inputs[0].shape[2]),
        gates_result_(gates_result),
        panels_((units - 1) / panel_width() + 1),
        threads_(std::min({panels_, kMostRoundParts,
                           threads_for(1.0 * std::max<int64_t>(batch, 4) * gates_ * units)})) {
    request.require_row_major();
    request.in_place.push_back({gates_result, 0});
  }

  int64_t state_floats() const { return batch * units; }
  void copy_state(const float* from, float* to) const {
    std::memmove(to, from, state_floats() * sizeof(float));
  }

  float* take_gates(const KernelArguments& arguments) const {
    float* const gates = arguments.result(gates_result_);
    if (gates != arguments.input(0))
      std::copy_n(arguments.input(0), length * batch * gates_, gates);
    return gates;
  }

  /// Calls `body(round, first unit, count)` for each thread's units.
  template <typename Body>
  void share_units(int64_t rounds, const Body& body) const {
    in_rounds(rounds, threads_, [this, &body](int64_t round, int64_t part) {
      const auto start = [&](int64_t of) {
        return std::min(units, panels_ * of / threads_ * panel_width());
      };
      body(round, start(part), start(part + 1) - start(part));
    });
  }

  int64_t length;
  int64_t batch;
  int64_t units;

 private:
  /// For one example at one step.
  int64_t gates_;
  size_t gates_result_;
  int64_t panels_;
  int64_t threads_;
};

}  // namespace weft::internal
