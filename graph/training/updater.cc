// Scalars that depend on the step are computed in f64, once for all parameters.
#include "weft/graph/training/updater.h"

#include "weft/graph/settings.h"
#include "weft/ops/ir/function_builder.h"
#include "weft/ops/math.h"

namespace weft {

using namespace internal;

namespace {

Value single(Value x) { return cast(x, DType::F32); }

double checked_decay(const UpdateContext& context, double own) {
  const double decay = context.weight_decay(own);
  require_at_least("weight_decay", decay, 0);
  return decay;
}

Value with_decay(const UpdateContext& context, double own, Value weight, Value gradient) {
  const double decay = checked_decay(context, own);
  return decay == 0 ? gradient : gradient + weight * decay;
}

/// Moves the state `name` towards `target`, and returns it.
Value moving_average(UpdateContext& context, std::string_view name, double decay, Value target) {
  return context.update(name, context.state(name) * decay + target * (1 - decay));
}

/// What undoes a moving average's start from zero, as a divisor.
Value bias_correction(UpdateContext& context, double decay) {
  return 1 - pow(decay, context.step());
}

void check_adam(const auto& updater) {
  require_below_one("beta1", updater.beta1);
  require_below_one("beta2", updater.beta2);
  require_positive("epsilon", updater.epsilon);
}

Value corrected_root(UpdateContext& context, const auto& updater, Value second) {
  return sqrt(second) * single(1 / sqrt(bias_correction(context, updater.beta2))) + updater.epsilon;
}

/// The next weight, of which the share `kept` stays before the step is taken.
Value adam_step(UpdateContext& context, const auto& updater, Value weight, Value kept,
                Value gradient) {
  check_adam(updater);
  std::vector<std::string_view> states = {"mean", "square"};
  if (updater.amsgrad) states.emplace_back("peak");
  internal::Values inputs = {kept, context.rate() / single(bias_correction(context, updater.beta1)),
                             single(1 / sqrt(bias_correction(context, updater.beta2))), gradient,
                             weight};
  for (const std::string_view name : states) inputs.push_back(context.state(name));
  const internal::Values next = internal::emit_all(
      "adam", inputs,
      {{"beta1", updater.beta1}, {"beta2", updater.beta2}, {"epsilon", updater.epsilon}});
  for (size_t i = 0; i < states.size(); ++i) context.update(states[i], next[i + 1]);
  return next[0];
}

}  // namespace

Value Sgd::update(UpdateContext& context, Value weight, Value gradient) const {
  require_below_one("momentum", momentum);
  if (nesterov) require_positive("with nesterov, momentum", momentum);
  if (momentum == 0 && context.weight_decay(weight_decay) == 0) context.skip_unused_rows();
  Value direction = with_decay(context, weight_decay, weight, gradient);
  if (momentum > 0) {
    const Value velocity =
        context.update("velocity", context.state("velocity") * momentum + direction);
    direction = nesterov ? direction + velocity * momentum : velocity;
  }
  return weight - direction * context.rate();
}

Value Adam::update(UpdateContext& context, Value weight, Value gradient) const {
  return adam_step(context, *this, weight, scalar_like(weight, 1),
                   with_decay(context, weight_decay, weight, gradient));
}

Value LazyAdam::update(UpdateContext& context, Value weight, Value gradient) const {
  context.skip_unused_rows();
  return Adam{learning_rate, beta1, beta2, epsilon, weight_decay}.update(context, weight, gradient);
}

Value AdamW::update(UpdateContext& context, Value weight, Value gradient) const {
  const Value kept = 1 - context.rate() * checked_decay(context, weight_decay);
  return adam_step(context, *this, weight, kept, gradient);
}

Value AdaMax::update(UpdateContext& context, Value weight, Value gradient) const {
  check_adam(*this);
  const Value rate = context.rate() / single(bias_correction(context, beta1));
  const Value g = with_decay(context, weight_decay, weight, gradient);
  const Value first = moving_average(context, "mean", beta1, g);
  const Value peak =
      context.update("peak", maximum(context.state("peak") * beta2, abs(g) + epsilon));
  return weight - first * rate / peak;
}

Value Nadam::update(UpdateContext& context, Value weight, Value gradient) const {
  check_adam(*this);
  require_at_least("momentum_decay", momentum_decay, 0);
  const auto momentum = [&](Value step) {
    return single(beta1 * (1 - 0.5 * pow(0.96, step * momentum_decay)));
  };
  const Value now = momentum(context.step());
  const Value next = momentum(context.step() + 1);
  const Value product =
      context.update("momentum_product", context.scalar_state("momentum_product", 1) * now);
  const Value gradient_rate = context.rate() * (1 - now) / (1 - product);
  const Value mean_rate = context.rate() * next / (1 - product * next);

  const Value g = with_decay(context, weight_decay, weight, gradient);
  const Value first = moving_average(context, "mean", beta1, g);
  const Value second = moving_average(context, "square", beta2, square(g));
  return weight - (g * gradient_rate + first * mean_rate) / corrected_root(context, *this, second);
}

Value AdaBelief::update(UpdateContext& context, Value weight, Value gradient) const {
  check_adam(*this);
  const Value rate = context.rate() * single(sqrt(bias_correction(context, beta2)) /
                                             bias_correction(context, beta1));
  const Value g = with_decay(context, weight_decay, weight, gradient);
  const Value first = moving_average(context, "mean", beta1, g);
  const Value surprise = context.update(
      "square", context.state("square") * beta2 + square(g - first) * (1 - beta2) + epsilon);
  return weight - first * rate / (sqrt(surprise) + epsilon);
}

Value AdaGrad::update(UpdateContext& context, Value weight, Value gradient) const {
  require_positive("epsilon", epsilon);
  if (context.weight_decay(weight_decay) == 0) context.skip_unused_rows();
  const Value g = with_decay(context, weight_decay, weight, gradient);
  const Value total = context.update("square", context.state("square") + square(g));
  return weight - g * context.rate() / (sqrt(total) + epsilon);
}

Value RmsProp::update(UpdateContext& context, Value weight, Value gradient) const {
  require_below_one("decay", decay);
  require_below_one("momentum", momentum);
  require_positive("epsilon", epsilon);
  const Value g = with_decay(context, weight_decay, weight, gradient);
  Value direction = g / (sqrt(moving_average(context, "square", decay, square(g))) + epsilon);
  if (momentum > 0)
    direction = context.update("velocity", context.state("velocity") * momentum + direction);
  return weight - direction * context.rate();
}

Value AdaDelta::update(UpdateContext& context, Value weight, Value gradient) const {
  require_below_one("rho", rho);
  require_positive("epsilon", epsilon);
  const Value g = with_decay(context, weight_decay, weight, gradient);
  const Value second = moving_average(context, "square", rho, square(g));
  const Value delta = g * sqrt(context.state("delta_square") + epsilon) / sqrt(second + epsilon);
  moving_average(context, "delta_square", rho, square(delta));
  return weight - delta * context.rate();
}

Value NoUpdate::update(UpdateContext&, Value weight, Value) const { return weight; }

}  // namespace weft
