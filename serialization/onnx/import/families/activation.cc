// Activation functions, dropout and the losses.
#include "weft/ops/activation.h"

#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

Converter plain(Activation activation) {
  return [activation](Call& call) { return activate(call.input(0), activation); };
}

Converter with_alpha(Activation activation) {
  return
      [activation](Call& call) { return activate(call.input(0), activation, call.real("alpha")); };
}

/// Before opset 13, the axis and all those after it count as one.
Converter over_axis(Value (*function)(Value x, int axis)) {
  return [function](Call& call) {
    const Value x = call.input(0);
    const int axis = call.axis(x.rank());
    if (call.version() >= 13 || axis == x.rank() - 1) return function(x, axis);
    return reshape(function(reshape(x, {count(x, 0, axis), count(x, axis, x.rank())}), 1),
                   sizes_of(x));
  };
}

Value hardmax(Value x, int axis) {
  const Value positions = positions_along(x, axis);
  const Value wins = equal(x, largest_along(x, axis)) | not_equal(x, x);
  const Value first = -largest_along(-where(wins, positions, size_of(x, axis)), axis);
  return cast(equal(positions, first), x.dtype());
}

Outputs shrink(Call& call) {
  const Value x = is_integer(call.dtype(0)) ? cast(call.input(0), DType::F64) : call.input(0);
  const double bias = call.real("bias");
  const double limit = call.real("lambd");
  return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
}

/// It drops elements in a Trainer, as the layer that it was exported from did.
Outputs dropout(Call& call) {
  call.ignore("seed");
  Value x = call.input(0);
  const Value ratio = call.has_input(1)
                          ? cast(scalar(call.input(1)), DType::F32)
                          : call.constant(Tensor::scalar<float>(call.get_or("ratio", 0.5)));
  if (call.has_input(2)) {
    x = check(x, (!scalar(call.input(2))) | equal(ratio, 0),
              "in training mode its result is random; set `.ignore_training_mode` to train and "
              "infer as usual");
  }
  if (!call.training() || known_number(ratio) == 0) {
    return Values{x, broadcast_to(call.constant(Tensor::scalar(true)), sizes_of(x))};
  }
  const Value kept = call.random_like(x) >= ratio;
  return Values{where(kept, x / cast(1 - ratio, x.dtype()), 0), kept};
}

}  // namespace

Operators activation_operators() {
  using enum Activation;
  return {
      {"Celu",
       [](Call& call) {
         const Value x = call.input(0);
         const double alpha = call.real("alpha");
         if (alpha > 0) return activate(x / alpha, Elu) * alpha;
         return where(x > 0, x, (exp(minimum(x, 0) / alpha) - 1) * alpha);
       }},
      {"Dropout", dropout},
      {"Elu", with_alpha(Elu)},
      {"Gelu",
       [](Call& call) {
         return activate(call.input(0),
                         call.choice("approximate", {"none", "tanh"}) == "tanh" ? GeluTanh : Gelu);
       }},
      {"HardSigmoid",
       [](Call& call) {
         return minimum(1, relu(call.input(0) * call.real("alpha") + call.real("beta")));
       }},
      {"HardSwish", plain(HardSwish)},
      {"Hardmax", over_axis(hardmax)},
      {"LeakyRelu", with_alpha(LeakyRelu)},
      {"LogSoftmax", over_axis([](Value x, int axis) { return softmax_of_floats(x, axis, true); })},
      {"Mish", plain(Mish)},
      {"NegativeLogLikelihoodLoss", by_definition},
      {"PRelu",
       [](Call& call) {
         return where(call.input(0) > 0, call.input(0), call.input(0) * call.input(1));
       }},
      {"Relu", plain(Relu)},
      {"Selu",
       [](Call& call) {
         return activate(call.input(0), Elu, call.real("alpha")) * call.real("gamma");
       }},
      {"Shrink", shrink},
      {"Sigmoid", plain(Sigmoid)},
      {"Softmax", over_axis([](Value x, int axis) { return softmax_of_floats(x, axis, false); })},
      {"SoftmaxCrossEntropyLoss", by_definition},
      {"Softplus", plain(Softplus)},
      {"Softsign", plain(Softsign)},
      {"Swish",
       [](Call& call) {
         const Value x = call.input(0);
         return call.real("alpha") == 1 ? activate(x, Swish) : x * sigmoid(x * call.real("alpha"));
       }},
      {"Tanh", plain(Tanh)},
      {"ThresholdedRelu",
       [](Call& call) { return where(call.input(0) > call.real("alpha"), call.input(0), 0); }},
  };
}

}  // namespace weft::internal
