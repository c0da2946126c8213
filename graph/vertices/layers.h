// What the built-in vertices share.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/graph/settings.h"
#include "weft/graph/steps.h"
#include "weft/graph/vertex_context.h"
#include "weft/ops/activation.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::internal {

/// A score that gets no weight in a softmax. It is finite so that a row of them gives no NaN.
inline constexpr double kForbidden = -1e30;

/// Throws InvalidArgument unless the setting is a count that an axis could have.
void require_count(std::string_view setting, int64_t value);
/// Throws InvalidArgument, showing the axes expected, unless `x` is [batch, time, features].
void require_sequence(Value x);
/// Throws Unsupported if `x` has a mask.
void refuse_mask(Value x);

/// The parameter "bias" of a layer with `weight`, if `wanted`. It starts as PyTorch's does beside
/// the default initializer, and as zero beside any other.
std::optional<Value> declare_bias(VertexContext& context, bool wanted, int64_t count, Value weight,
                                  const Initializer& initializer);

/// `activate`, with RandomizedRelu's slopes drawn in training.
Value apply_activation(VertexContext& context, Value x, Activation activation);

/// A mask [batch, time] with axes of size 1 added until it has the rank of `x`.
Value spread_mask(Value mask, Value x);
/// `x` with `fill` at its masked steps, if it has any.
Value fill_masked(Value x, double fill = 0);
/// The mask of `x`, or one with every step present.
Value mask_or_ones(Value x);

/// The result of `body`, which takes and gives [batch, channels, spatial...], on an `x` with `axes`
/// spatial axes. With one, `x` and the result are [batch, time, features].
template <typename Body>
Value with_channels_first(Value x, int axes, const Body& body) {
  if (axes == 1) {
    require_sequence(x);
    return swap_axes(body(swap_axes(x, 1, 2)), 1, 2);
  }
  if (x.rank() != axes + 2) {
    throw InvalidArgument("it takes [batch,channels,", axes == 3 ? "depth," : "", "height,width]");
  }
  return body(x);
}

/// The mask of `y`, which a window made of the sequence `x`: the steps that `y` would have had
/// without the masked ones.
std::optional<Value> slide_mask(Value x, Value y, const Extent& kernel, const Window& window,
                                bool ceil_mode = false);

}  // namespace weft::internal
