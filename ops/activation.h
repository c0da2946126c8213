// Activation functions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "weft/ops/value.h"

namespace weft {

/// As in PyTorch where it has them, else as in Deeplearning4j. docs/vertices.md has the formulas.
enum class Activation : uint8_t {
  Identity,
  Relu,
  Relu6,
  LeakyRelu,
  RandomizedRelu,
  ThresholdedRelu,
  Elu,
  Selu,
  Gelu,
  GeluTanh,
  GeluSigmoid,
  Swish,
  HardSwish,
  Mish,
  Sigmoid,
  HardSigmoid,
  Tanh,
  HardTanh,
  RationalTanh,
  RectifiedTanh,
  Softplus,
  Softsign,
  Cube,
  Softmax,
  LogSoftmax,
};

/// The names under which they are saved, in order.
std::span<const std::string_view> enum_names(Activation);

/// `alpha` replaces the slope of LeakyRelu (0.01) and of HardSigmoid (1/6), the threshold of
/// ThresholdedRelu (1) or the scale of Elu (1); the others refuse it. Softmax and LogSoftmax work
/// on `feature_axis(x)`. RandomizedRelu has its mean slope.
Value activate(Value x, Activation activation, std::optional<double> alpha = {});

/// Where features or classes lie: axis 1 of images and volumes, else the last axis.
int feature_axis(Value x);

/// exp(x) / sum(exp(x)) along an axis, and its logarithm, without overflow.
Value softmax(Value x, int64_t axis = -1);
Value log_softmax(Value x, int64_t axis = -1);

}  // namespace weft
