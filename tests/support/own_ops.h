// Ops as a user would write them.
#pragma once

#include <algorithm>
#include <cmath>

#include "weft/ops/custom_op.h"
#include "weft/ops/math.h"

namespace weft::test {

/// x ^ exponent. Stored files hold it, so it must not change.
struct Power {
  static constexpr std::string_view kType = "test.Power";
  double exponent = 2;

  void fields(auto& visit) { visit("exponent", exponent); }
  void compute(std::span<const Tensor> inputs, std::span<Tensor> results) const {
    std::ranges::transform(inputs[0].values<float>(), results[0].mutable_values<float>().begin(),
                           [&](double x) { return static_cast<float>(std::pow(x, exponent)); });
  }
  OpGradients gradients(const OpCall& call) const {
    return {call.gradients[0] * exponent * call_op(Power{exponent - 1}, call.inputs[0])};
  }
};

}  // namespace weft::test
