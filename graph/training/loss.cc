#include "weft/graph/training/loss.h"

#include <algorithm>
#include <array>
#include <limits>

#include "weft/graph/logits.h"
#include "weft/graph/settings.h"
#include "weft/graph/vertices/layers.h"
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

LossTerms with_hits(LossTerms terms, Value hits) {
  terms.hits = hits;
  return terms;
}

LossTerms with_errors(LossTerms terms, Value errors) {
  terms.errors = abs(errors);
  return terms;
}

/// `doubt` ^ `gamma`, whose gradient stays finite at 0.
Value focus(Value doubt, double gamma) {
  require_at_least("gamma", gamma, 0);
  return pow(maximum(doubt, 1e-30), gamma);
}

Value require_vectors(Value x, Value like) {
  require_rank(like.type(), 2, 2);
  return labels_like(like, x);
}

Value length_of(Value x) { return sqrt(maximum(sum(square(x), 1, true), 1e-24)); }

}  // namespace

LossTerms Loss::build(Value output, Value labels) const {
  return build_(std::array{output, labels});
}

Loss Loss::after(std::function<Value(Value)> change) const {
  Loss changed = *this;
  changed.build_ = [change = std::move(change), build = build_](std::span<const Value> given) {
    Values values;
    std::ranges::transform(given, std::back_inserter(values), change);
    return build(values);
  };
  return changed;
}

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
    return with_hits(-sum(targets * weights * logs, {axis}),
                     equal(argmax(logs, axis), argmax(targets, axis)));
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
  return with_hits({values, counts}, equal(argmax(logs, axis, true), numbers));
}

LossTerms Focal::build(Value logits, Value labels) const {
  if (is_floating(labels.dtype()))
    throw InvalidArgument("it takes class numbers, not ", labels.type(),
                          "; for tags use BinaryFocal");
  LossTerms terms = CrossEntropy{class_weights, 0, ignored_label}.build(logits, labels);
  const Value surprise = CrossEntropy{.ignored_label = ignored_label}.build(logits, labels).values;
  terms.values *= focus(-expm1(-surprise), gamma);
  return terms;
}

LossTerms Dice::build(Value logits, Value labels) const {
  require_positive("smoothing", smoothing);
  require_rank(logits.type(), 2);
  const std::optional<Value> mask = logits.mask();
  const auto present = [&](Value x) { return fill_masked(x.with_mask(mask)); };
  const int axis = feature_axis(logits);
  const bool has_numbers = !is_floating(labels.dtype()) && logits.fixed_size(axis) > 1 &&
                           labels.type().sizes != logits.type().sizes;
  const bool has_classes = has_numbers || logits_behind(logits, "softmax");
  const Value p = present(has_classes ? softmax(before("softmax", logits), axis)
                                      : sigmoid(before("sigmoid", logits)));
  if (has_numbers) {
    const Value rows =
        one_hot(present(class_numbers(logits, labels, axis)), logits.fixed_size(axis));
    labels = squeeze(swap_axes(rows, axis, -1), -1);
  } else if (labels.rank() + 1 == logits.rank() && logits.type()[axis] == 1) {
    labels = unsqueeze(labels, axis);
  }
  const Value y = targets_within(logits, present(labels), 0, 1);
  // Without classes or channels, all of an example is one picture.
  std::vector<int64_t> axes = axes_except(logits, 0);
  if (logits.rank() > 3 || (has_classes && logits.rank() == 3)) std::erase(axes, axis);
  return 1 - (sum(p * y, axes) * 2 + smoothing) / (sum(p + y, axes) + smoothing);
}

LossTerms Ctc::build(Value logits, Value labels) const {
  require_sequence(logits);
  if (!is_integer(labels.dtype()))
    throw InvalidArgument("class numbers must be integers, not ", labels.type());
  const Value numbers = cast(labels, DType::I64);
  const Value logs = log_softmax(fill_masked(before("softmax", logits).with_mask(logits.mask())));
  const Value total = emit("ctc", {logs, numbers, mask_or_ones(logits)}, {{"blank", blank}});
  return total / maximum(sum(cast((numbers >= 0) & not_equal(numbers, blank), DType::F32), 1), 1);
}

LossTerms Triplet::build(Value anchor, Value positive, Value negative) const {
  require_at_least("margin", margin, 0);
  const auto distance = [&](Value other) {
    return length_of(anchor - require_vectors(other, anchor) + 1e-6);
  };
  const Value lead = distance(negative) - distance(positive);
  return with_hits(relu(margin - lead), lead > 0);
}

LossTerms InfoNce::build(Value queries, Value keys) const {
  require_positive("temperature", temperature);
  keys = require_vectors(keys, queries);
  const Value scores = linear(queries / length_of(queries), keys / length_of(keys)) / temperature;
  const Value partners = unsqueeze(iota(size_of(scores, 0)), 1);
  const auto surprise = [&](int axis) {
    return -take_along(log_softmax(scores, axis), partners, 1);
  };
  return with_hits(symmetric ? (surprise(1) + surprise(0)) / 2 : surprise(1),
                   equal(argmax(scores, 1, true), partners));
}

LossTerms BinaryCrossEntropy::build(Value logits, Value labels) const {
  require_at_least("positive_weight", positive_weight, 0);
  const Value y = targets_within(logits, labels, 0, 1);
  const Value x = before("sigmoid", logits);
  return with_hits(y * positive_weight * softplus(-x) + (1 - y) * softplus(x),
                   equal(x > 0, y > 0.5));
}

LossTerms BinaryFocal::build(Value logits, Value labels) const {
  LossTerms terms = BinaryCrossEntropy{}.build(logits, labels);
  const Value y = labels_like(logits, labels);
  const Value x = before("sigmoid", logits);
  terms.values *= focus(y * sigmoid(-x) + (1 - y) * sigmoid(x), gamma);
  if (alpha) {
    require_share("alpha", *alpha);
    terms.values *= y * *alpha + (1 - y) * (1 - *alpha);
  }
  return terms;
}

LossTerms MeanSquaredError::build(Value output, Value labels) const {
  const Value error = output - labels_like(output, labels);
  return with_errors(square(error), error);
}

LossTerms MeanAbsoluteError::build(Value output, Value labels) const {
  const Value error = output - labels_like(output, labels);
  return with_errors(abs(error), error);
}

LossTerms Huber::build(Value output, Value labels) const {
  require_positive("delta", delta);
  const Value error = abs(output - labels_like(output, labels));
  const Value capped = minimum(error, delta);
  return with_errors(capped * (error - capped * 0.5), error);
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
  const Value lead = where(targets_within(output, labels, -1, 1) > 0, output, -output);
  const Value margin = relu(1 - lead);
  return with_hits(squared ? square(margin) : margin, lead > 0);
}

LossTerms Poisson::build(Value log_rate, Value labels) const {
  const Value counts = targets_within(log_rate, labels, 0, std::numeric_limits<double>::infinity());
  return exp(log_rate) - counts * log_rate;
}

}  // namespace weft
