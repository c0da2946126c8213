// Two ops with kernels of their own, the one the gradient of the other. They fit a gamma
// distribution.
#include <algorithm>
#include <cmath>
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

/// The slope of LogGamma, for positive numbers.
struct Digamma {
  static constexpr std::string_view kType = "acme.Digamma";

  static void compute(std::span<const Tensor> inputs, std::span<Tensor> results) {
    std::ranges::transform(
        inputs[0].values<float>(), results[0].mutable_values<float>().begin(), [](double x) {
          double shift = 0;
          while (x < 10) shift += 1 / x++;
          return static_cast<float>(std::log(x) - 0.5 / x - 1 / (12 * x * x) - shift);
        });
  }
};

struct LogGamma {
  static constexpr std::string_view kType = "acme.LogGamma";

  static void compute(std::span<const Tensor> inputs, std::span<Tensor> results) {
    std::ranges::transform(inputs[0].values<float>(), results[0].mutable_values<float>().begin(),
                           [](float x) { return std::lgamma(x); });
  }
  static OpGradients gradients(const OpCall& call) {
    return {call.gradients[0] * call_op(Digamma{}, call.inputs[0])};
  }
};

Value surprise(VertexContext& context, Value times) {
  const Value shape = exp(context.parameter("log_shape", {1}, Initializer::constant(0)));
  const Value rate = exp(context.parameter("log_rate", {1}, Initializer::constant(0)));
  return call_op(LogGamma{}, shape) - shape * log(rate) - (shape - 1) * log(times) + rate * times;
}

}  // namespace

int main() {
  // The time until the third of some events that come twice a second.
  const Tensor times = sum(-log(1 - random_uniform({8192, 3}, Random(1))), 1) / 2;

  GraphBuilder g;
  auto loss = g.add("gamma", surprise, g.input("times", {"batch"}));
  Trainer trainer(g.build({loss}), {.losses = {{loss}}, .updater = Adam{0.03}});
  trainer.fit(Dataset(times), {.epochs = 40, .batch_size = 1024, .progress = false});
  save(trainer.graph(), "gamma.weft");

  register_op<LogGamma>();  // A program that only loads the model needs this.
  const ComputationGraph fitted = load("gamma.weft");
  const double shape = std::exp(fitted.weight("gamma.log_shape").item<double>());
  const double rate = std::exp(fitted.weight("gamma.log_rate").item<double>());
  std::cout << "shape " << shape << ", rate " << rate << '\n';
  return std::abs(shape - 3) < 0.2 && std::abs(rate - 2) < 0.2 ? 0 : 1;
}
