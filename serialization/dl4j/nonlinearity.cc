#include "weft/serialization/dl4j/nonlinearity.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "weft/graph/vertices/dense.h"
#include "weft/ops/math.h"
#include "weft/ops/structure.h"

namespace weft::internal::dl4j {
namespace {

using enum Activation;

/// The releases differ only in a prefix and in letter case.
Activation activation_named(const std::string& name) {
  // clang-format off
  static const std::map<std::string, Activation> table = {
      {"cube", Cube}, {"elu", Elu}, {"gelu", GeluSigmoid}, {"hardsigmoid", HardSigmoid},
      {"hardtanh", HardTanh}, {"identity", Identity}, {"leakyrelu", LeakyRelu}, {"lrelu", LeakyRelu},
      {"mish", Mish}, {"rationaltanh", RationalTanh}, {"rectifiedtanh", RectifiedTanh},
      {"relu", Relu}, {"relu6", Relu6}, {"rrelu", RandomizedRelu}, {"selu", Selu},
      {"sigmoid", Sigmoid}, {"softmax", Softmax}, {"softplus", Softplus}, {"softsign", Softsign},
      {"swish", Swish}, {"tanh", Tanh}, {"thresholdedrelu", ThresholdedRelu}};
  // clang-format on
  const auto found = table.find(bare_name(name, "Activation"));
  if (found == table.end()) throw Unsupported("weft has nothing for the activation ", name);
  return found->second;
}

/// Keras's ReLU, which has a ceiling, a threshold and a slope below that.
Nonlinearity read_relu(const Setting& fields) {
  const double threshold = fields.real("threshold", 0);
  const double slope = fields.real("negativeSlope", 0);
  const std::optional<double> most =
      fields.find("max") != nullptr ? std::optional(fields.real("max")) : std::nullopt;
  if (threshold == 0 && !most)
    return slope == 0 ? Nonlinearity{Relu} : Nonlinearity{LeakyRelu, slope};
  if (threshold == 0 && slope == 0 && most == 6) return {Relu6};
  Attributes attributes = {{"threshold", threshold}, {"slope", slope}};
  if (most) attributes.set("max", *most);
  return {.vertex = own_vertex("Relu", attributes, [=](Value x) {
            const Value y = where(x < threshold, (x - threshold) * slope, x);
            return most ? minimum(y, *most) : y;
          })};
}

/// ND4J cubes the coefficient along with x, and models were trained with that.
Value precise_gelu(Value x) {
  const Value small = x * 0.044715;
  return x * 0.5 * (tanh((x + square(small) * small) * std::sqrt(2 / std::numbers::pi)) + 1);
}

/// In inference, ND4J takes the mean slope for a floor.
Nonlinearity randomized_relu(double low, double high) {
  const auto compute = [=](VertexContext& context, std::span<const Value> inputs) {
    const Value x = inputs[0];
    if (!context.training()) return maximum(x, (low + high) / 2);
    return where(x < 0, x * (context.random_uniform(sizes_of(x)) * (high - low) + low), x);
  };
  return {.vertex = own_vertex("RandomizedRelu", {{"l", low}, {"u", high}}, compute)};
}

Nonlinearity with_settings(Activation kind, const Setting& fields) {
  const auto with_alpha = [&](const char* key, double usual) {
    const double alpha = fields.real(key, usual);
    return Nonlinearity{kind, alpha == usual ? std::nullopt : std::optional(alpha)};
  };
  if (kind == Relu) return read_relu(fields);
  if (kind == LeakyRelu) return with_alpha("alpha", 0.01);
  if (kind == Elu) return with_alpha("alpha", 1);
  if (kind == ThresholdedRelu) return with_alpha("theta", 1);
  if (kind == GeluSigmoid && fields.flag("precise", false))
    return {.vertex = own_vertex("PreciseGelu", {}, precise_gelu)};
  if (kind == RandomizedRelu)
    return randomized_relu(fields.real("l", 1.0 / 8), fields.real("u", 1.0 / 3));
  return {kind};
}

}  // namespace

Nonlinearity Nonlinearity::read(const Setting& layer, const std::string& key, Activation fallback) {
  Nonlinearity result = {fallback};
  if (const Setting* function = layer.find(key + "Fn")) {
    const Instance instance(*function);
    result = with_settings(activation_named(instance.type), instance.fields);
  } else if (layer.find(key + "Function") != nullptr) {
    result = {activation_named(layer.text(key + "Function"))};
  }
  if (result.kind == RandomizedRelu) result = randomized_relu(1.0 / 8, 1.0 / 3);
  if (result.kind == HardSigmoid) result.alpha = 0.2;
  return result;
}

Flow Nonlinearity::after_fused(Network& net, const Flow& x) const {
  return alpha || vertex ? apply(net, x) : x;
}

Flow Nonlinearity::apply(Network& net, const Flow& x) const {
  if (kind == Identity && !vertex) return x;
  return net.add("activation", vertex.value_or(ActivationVertex{kind, alpha}), {x});
}

void Nonlinearity::require_sensible(bool are_features_last) const {
  if (kind == Softmax && !are_features_last)
    throw Unsupported("its softmax is over the last axis, which does not hold the features");
}

}  // namespace weft::internal::dl4j
