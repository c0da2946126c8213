#include "weft/graph/training/loss.h"

#include <limits>

#include "weft/graph/logits.h"
#include "weft/graph/settings.h"
#include "weft/ops/activation.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {

using namespace internal;

namespace {

/// A loss that squashes its input would otherwise do so twice, and train badly without saying why.
Value before(std::string_view squash, Value output) {
  return logits_behind(output, squash).value_or(output);
}

Value targets_within(Value output, Value labels, double low, double high) {
  const Value targets = labels_like(output, labels);
  emit_all("require_within", {targets}, {{"low", low}, {"high", high}, {"noun", "label"}});
  return targets;
}

/// One i64 per example, on the class axis.
Value class_numbers(Value logits, Value labels, int axis) {
  Sizes expected = logits.type().sizes;
  expected[axis] = 1;
  const Value numbers = labels.rank() + 1 == logits.rank() ? unsqueeze(labels, axis) : labels;
  if (numbers.type().sizes != expected) {
    expected.erase(expected.begin() + axis);
    throw InvalidArgument("the labels are ", labels.type(), ", but the output ", logits.type(),
                          " needs class numbers ", expected, " or floating-point probabilities ",
                          logits.type().sizes);
  }
  return cast(numbers, DType::I64);
}

Value weights_of(const CrossEntropy& loss, Value logits, int axis) {
  const std::vector<double>& weights = loss.class_weights;
  if (weights.empty()) return scalar_like(logits, 1);
  if (std::ssize(weights) != logits.fixed_size(axis)) {
    throw InvalidArgument("there are ", weights.size(), " class weights for ", logits.type()[axis],
                          " classes");
  }
  for (const double weight : weights) require_at_least("a class weight", weight, 0);
  return along_axis(constant(logits, Tensor::of({std::ssize(weights)}, weights).cast(DType::F32)),
                    logits, axis);
}

}  // namespace

Value labels_like(Value output, Value labels) {
  if (labels.rank() + 1 == output.rank() && output.type()[-1] == 1) labels = unsqueeze(labels, -1);
  if (labels.type().sizes != output.type().sizes) {
    throw InvalidArgument("the labels are ", labels.type(), ", but the output is ", output.type());
  }
  return cast(labels, output.dtype());
}

LossTerms CrossEntropy::build(Value logits, Value labels) const {
  require_share("smoothing", smoothing);
  require_rank(logits.type(), 2);
  const int axis = feature_axis(logits);
  const int64_t classes = logits.fixed_size(axis);
  if (classes < 2)
    throw InvalidArgument("the output ", logits.type(), " has one class; use BinaryCrossEntropy");
  const Value logs = log_softmax(before("softmax", logits), axis);
  const Value weights = weights_of(*this, logits, axis);

  if (is_floating(labels.dtype())) {
    if (labels.rank() < logits.rank())
      throw InvalidArgument("class numbers must be integers, not ", labels.type());
    const Value targets =
        targets_within(logits, labels, 0, 1) * (1 - smoothing) + smoothing / classes;
    return -sum(targets * weights * logs, {axis});
  }

  Value numbers = class_numbers(logits, labels, axis);
  std::optional<Value> counts;
  if (ignored_label) {
    const Value present = not_equal(numbers, *ignored_label);
    numbers = where(present, numbers, 0);
    counts = cast(present, DType::F32);
  }
  const auto pick = [&](Value values) {
    return emit("take_along", {values, numbers}, {{"axis", axis}, {"noun", "label"}});
  };
  const Value weighted = class_weights.empty() ? logs : logs * weights;
  Value values = pick(weighted) * (smoothing - 1);
  if (smoothing > 0) values = values - sum(weighted, {axis}, true) * (smoothing / classes);
  if (counts) values = values * *counts;
  if (!class_weights.empty()) {
    counts =
        pick(broadcast_to(weights, sizes_of(logits))) * counts.value_or(scalar_like(logits, 1));
  }
  return {values, counts};
}

LossTerms BinaryCrossEntropy::build(Value logits, Value labels) const {
  require_at_least("positive_weight", positive_weight, 0);
  const Value y = targets_within(logits, labels, 0, 1);
  const Value x = before("sigmoid", logits);
  return y * positive_weight * softplus(-x) + (1 - y) * softplus(x);
}

LossTerms MeanSquaredError::build(Value output, Value labels) const {
  return square(output - labels_like(output, labels));
}

LossTerms MeanAbsoluteError::build(Value output, Value labels) const {
  return abs(output - labels_like(output, labels));
}

LossTerms Huber::build(Value output, Value labels) const {
  require_positive("delta", delta);
  const Value error = abs(output - labels_like(output, labels));
  const Value capped = minimum(error, delta);
  return capped * (error - capped * 0.5);
}

LossTerms KlDivergence::build(Value logits, Value labels) const {
  require_rank(logits.type(), 2);
  const int axis = feature_axis(logits);
  const Value y = targets_within(logits, labels, 0, 1);
  return sum(y * (log(where(y > 0, y, 1)) - log_softmax(before("softmax", logits), axis)), {axis});
}

LossTerms CosineDistance::build(Value output, Value labels) const {
  require_rank(output.type(), 2);
  const int axis = feature_axis(output);
  const Value y = labels_like(output, labels);
  const auto length = [&](Value x) { return sqrt(sum(square(x), {axis}) + 1e-12); };
  return 1 - sum(output * y, {axis}) / (length(output) * length(y));
}

LossTerms Hinge::build(Value output, Value labels) const {
  const Value margin = relu(1 - where(targets_within(output, labels, -1, 1) > 0, output, -output));
  return squared ? square(margin) : margin;
}

LossTerms Poisson::build(Value log_rate, Value labels) const {
  const Value counts = targets_within(log_rate, labels, 0, std::numeric_limits<double>::infinity());
  return exp(log_rate) - counts * log_rate;
}

}  // namespace weft
