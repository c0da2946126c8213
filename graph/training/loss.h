// Losses. One is any struct with `LossTerms build(Value output, Value labels) const`, or any
// function of that form. One that takes the output alone needs no labels.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "weft/ops/callable.h"
#include "weft/ops/value.h"

namespace weft {

/// The loss is the sum of `values` over the sum of `counts`. If the output carries a mask, `values`
/// must start with [batch, time], and masked steps are left out of both sums.
struct LossTerms {
  LossTerms(Value terms, std::optional<Value> weights = {}) : values(terms), counts(weights) {}

  Value values;
  /// In the shape of `values`. Without it, each counts as one.
  std::optional<Value> counts;
  // For the measures of validation, with one element for each of `values`.
  /// A bool that says whether the prediction is right. Its mean is the accuracy.
  std::optional<Value> hits;
  /// The distance from the label. Its mean is the mean absolute error.
  std::optional<Value> errors;
};

template <typename L>
concept LossType = requires(const L& loss, Value x) { loss.build(x, x); } ||
                   requires(const L& loss, Value x) { loss.build(x); } ||
                   requires(const L& loss, Value x) { loss.build(x, x, x); };

/// A copy of any such struct or function, or empty by default. `build` must not be called on an
/// empty one. A struct with `static constexpr bool kTakesWholeRows = true` gives one term for each
/// row, and itself heeds the output's mask.
class Loss {
 public:
  Loss() = default;
  template <typename L>
    requires(!std::same_as<L, Loss>) && LossType<L>
  Loss(const L& loss)
      : Loss([loss](std::same_as<Value> auto... x) -> decltype(loss.build(x...)) {
          return loss.build(x...);
        }) {
    if constexpr (requires { L::kTakesWholeRows; }) takes_whole_rows_ = L::kTakesWholeRows;
  }
  template <detail::TakesValues F>
  Loss(F function)
      : build_([function = std::move(function)](std::span<const Value> values) -> LossTerms {
          return detail::call_on(function, values);
        }),
        arity_(detail::arity_of<F>()) {}

  explicit operator bool() const { return static_cast<bool>(build_); }
  LossTerms build(Value output, Value labels) const;
  /// Takes the output and all that it is compared with.
  LossTerms build(std::span<const Value> values) const { return build_(values); }
  bool takes_labels() const { return arity_ > 1; }
  bool takes_whole_rows() const { return takes_whole_rows_; }

  /// This loss of what `change` makes of the output and of the labels.
  Loss after(std::function<Value(Value)> change) const;

 private:
  std::function<LossTerms(std::span<const Value>)> build_;
  size_t arity_ = 0;
  bool takes_whole_rows_ = false;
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

/// CrossEntropy of class numbers, times (1 - p) ^ gamma for the chance p of the right class. So the
/// examples that are already right count for less.
struct Focal {
  double gamma = 2;
  /// Both as in CrossEntropy.
  std::vector<double> class_weights;
  std::optional<int64_t> ignored_label;

  LossTerms build(Value logits, Value labels) const;
};

/// One minus the overlap (2 sum(p y) + s) / (sum(p) + sum(y) + s), for each example and each class
/// or channel. Takes logits. With class numbers as labels, p is their softmax. With labels in the
/// output's shape it is their sigmoid, unless the output ends in a softmax.
struct Dice {
  static constexpr bool kTakesWholeRows = true;
  double smoothing = 1;

  LossTerms build(Value logits, Value labels) const;
};

/// Connectionist temporal classification, divided by the number of labels as in PyTorch. Takes
/// logits [batch, time, classes], perhaps masked, and class numbers [batch, most], padded with -1
/// or the blank.
struct Ctc {
  static constexpr bool kTakesWholeRows = true;
  int64_t blank = 0;

  LossTerms build(Value logits, Value labels) const;
};

// The next two compare vectors [batch, features] with those that `WeightedLoss::against` names.

/// max(0, |anchor - positive| - |anchor - negative| + margin).
struct Triplet {
  double margin = 1;

  LossTerms build(Value anchor, Value positive, Value negative) const;
};

/// The cross-entropy of finding each row's partner among those of the batch, by their cosines.
struct InfoNce {
  double temperature = 0.07;
  /// Also finds each key's query, and takes the mean of both, as CLIP does.
  bool symmetric = true;

  LossTerms build(Value queries, Value keys) const;
};

// The rest take labels in the output's shape. A last axis of size 1 may be left out.

/// Takes logits, or likewise an output that ends in a sigmoid, and labels in 0..1.
struct BinaryCrossEntropy {
  /// Scales the loss of the positive side.
  double positive_weight = 1;

  LossTerms build(Value logits, Value labels) const;
};

/// BinaryCrossEntropy, times (1 - p) ^ gamma for the chance p of the label.
struct BinaryFocal {
  double gamma = 2;
  /// The weight of the positive side. The other's is 1 - alpha.
  std::optional<double> alpha;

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
