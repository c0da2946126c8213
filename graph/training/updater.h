// Updaters. One is any struct with a `kType`, a `learning_rate` and an `update` that returns a
// parameter's next value. The built-in ones follow PyTorch's formulas and defaults.
#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>

#include "weft/ops/value.h"

namespace weft {

/// What an updater may ask while it updates one parameter. Only weft derives from this class,
/// which may gain members.
class UpdateContext {
 public:
  /// The learning rate of this step, an f32 scalar.
  virtual Value rate() = 0;
  /// The number of this update, from 1, as an f64 scalar.
  virtual Value step() = 0;
  /// The updater's weight decay, or that of the parameter's group if it has its own.
  virtual double weight_decay(double updater_decay) const = 0;
  /// An f32 tensor in the parameter's shape that is kept between steps and starts as `initial`.
  virtual Value state(std::string_view name, double initial = 0) = 0;
  /// The same, as a scalar.
  virtual Value scalar_state(std::string_view name, double initial = 0) = 0;
  /// Gives a state its value for the next step, and returns that.
  virtual Value update(std::string_view name, Value next) = 0;
  /// If the parameter is an embedding's table, leaves alone the rows whose gradient is zero, and
  /// their states. A step then costs by the batch and not by the table, since `update` may be given
  /// only the rows that the batch looked up.
  virtual void skip_unused_rows() = 0;

 protected:
  ~UpdateContext() = default;
};

/// A copy of any such struct. A checkpoint knows it by its `kType`.
class Updater {
 public:
  template <typename U>
    requires requires(const U& updater) { U::kType, updater.learning_rate; }
  Updater(const U& updater)
      : type_(U::kType),
        learning_rate_(updater.learning_rate),
        update_([updater](UpdateContext& context, Value weight, Value gradient) {
          return updater.update(context, weight, gradient);
        }) {}

  const std::string& type() const { return type_; }
  double learning_rate() const { return learning_rate_; }
  Value update(UpdateContext& context, Value weight, Value gradient) const {
    return update_(context, weight, gradient);
  }

 private:
  std::string type_;
  double learning_rate_;
  std::function<Value(UpdateContext&, Value, Value)> update_;
};

// `weight_decay` adds that multiple of the weight to its gradient, except in AdamW.

/// Gradient descent, with momentum if that is above 0.
struct Sgd {
  static constexpr std::string_view kType = "Sgd";
  double learning_rate = 1e-3;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Divides the running mean of the gradient by the root of that of its square.
struct Adam {
  static constexpr std::string_view kType = "Adam";
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  /// Divides by the largest second moment so far.
  bool amsgrad = false;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Adam that leaves alone the rows of an embedding which a batch does not use, as PyTorch's
/// SparseAdam does. All other parameters get Adam.
struct LazyAdam {
  static constexpr std::string_view kType = "LazyAdam";
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Adam that shrinks each weight by rate * weight_decay, apart from its gradient.
struct AdamW {
  static constexpr std::string_view kType = "AdamW";
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 1e-2;
  bool amsgrad = false;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Adam that divides by a decaying maximum of the gradient's magnitude.
struct AdaMax {
  static constexpr std::string_view kType = "AdaMax";
  double learning_rate = 2e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Adam with Nesterov's momentum.
struct Nadam {
  static constexpr std::string_view kType = "Nadam";
  double learning_rate = 2e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  double momentum_decay = 4e-3;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Adam on the squared difference between the gradient and its mean, as in Deeplearning4j.
struct AdaBelief {
  static constexpr std::string_view kType = "AdaBelief";
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-14;
  double weight_decay = 0;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Divides the gradient by the root of the sum of its squares so far.
struct AdaGrad {
  static constexpr std::string_view kType = "AdaGrad";
  double learning_rate = 1e-2;
  double epsilon = 1e-10;
  double weight_decay = 0;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Divides the gradient by the root of the running mean of its square.
struct RmsProp {
  static constexpr std::string_view kType = "RmsProp";
  double learning_rate = 1e-2;
  /// PyTorch's alpha.
  double decay = 0.99;
  double epsilon = 1e-8;
  double momentum = 0;
  double weight_decay = 0;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Scales the gradient by the ratio of the running magnitudes of the updates and the gradients.
struct AdaDelta {
  static constexpr std::string_view kType = "AdaDelta";
  double learning_rate = 1;
  double rho = 0.9;
  double epsilon = 1e-6;
  double weight_decay = 0;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

/// Leaves the parameters as they are, while running statistics still follow the data.
struct NoUpdate {
  static constexpr std::string_view kType = "NoUpdate";
  double learning_rate = 0;

  Value update(UpdateContext& context, Value weight, Value gradient) const;
};

}  // namespace weft
