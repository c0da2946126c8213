// Losses. One is any struct with `LossTerms build(Value output, Value labels) const`.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "weft/ops/value.h"

namespace weft {

/// The loss is the sum of `values` over the sum of `counts`. If the output carries a mask, `values`
/// must start with [batch, time], and masked steps are left out of both sums.
struct LossTerms {
  LossTerms(Value terms, std::optional<Value> weights = {}) : values(terms), counts(weights) {}

  Value values;
  /// In the shape of `values`. Without it, each counts as one.
  std::optional<Value> counts;
};

/// A copy of any such struct, or empty by default. `build` must not be called on an empty one.
class Loss {
 public:
  Loss() = default;
  template <typename L>
    requires(!std::same_as<L, Loss>) && requires(const L& loss, Value x) { loss.build(x, x); }
  Loss(const L& loss)
      : build_([loss](Value x, Value y) -> LossTerms { return loss.build(x, y); }) {}

  explicit operator bool() const { return static_cast<bool>(build_); }
  LossTerms build(Value output, Value labels) const { return build_(output, labels); }

 private:
  std::function<LossTerms(Value, Value)> build_;
};

// These agree with PyTorch's under its "mean" reduction. Classes lie on `feature_axis(output)`.

/// Takes logits; of an output that ends in a softmax, it takes that softmax's input. Labels are
/// integer class numbers, in the output's shape without the class axis, or floating-point
/// probabilities in the output's shape.
struct CrossEntropy {
  /// One per class, or none.
  std::vector<double> class_weights;
  /// The share of each label that is spread evenly over all classes.
  double smoothing = 0;
  /// A class number that marks examples to leave out.
  std::optional<int64_t> ignored_label;

  LossTerms build(Value logits, Value labels) const;
};

// The rest take labels in the output's shape. A last axis of size 1 may be left out.

/// Takes logits, or likewise an output that ends in a sigmoid, and labels in 0..1.
struct BinaryCrossEntropy {
  /// Scales the loss of the positive side.
  double positive_weight = 1;

  LossTerms build(Value logits, Value labels) const;
};

/// (output - label)^2.
struct MeanSquaredError {
  LossTerms build(Value output, Value labels) const;
};

/// |output - label|.
struct MeanAbsoluteError {
  LossTerms build(Value output, Value labels) const;
};

/// Half the squared error up to `delta`, and linear beyond.
struct Huber {
  double delta = 1;

  LossTerms build(Value output, Value labels) const;
};

/// The divergence of softmax(logits) from the labels' probabilities, per example.
struct KlDivergence {
  LossTerms build(Value logits, Value labels) const;
};

/// One minus the cosine of the angle between output and labels, per example.
struct CosineDistance {
  LossTerms build(Value output, Value labels) const;
};

/// max(0, 1 - label * output), for labels of -1 and 1. A label of 0 counts as -1.
struct Hinge {
  bool squared = false;

  LossTerms build(Value output, Value labels) const;
};

/// exp(output) - label * output: the output is the logarithm of the expected count.
struct Poisson {
  LossTerms build(Value log_rate, Value labels) const;
};

/// For a loss of your own: the labels in the type and shape of the output. They may lack a last
/// axis of size 1. Throws InvalidArgument for any other shape, which broadcasting would hide.
Value labels_like(Value output, Value labels);

}  // namespace weft
