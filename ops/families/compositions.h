// Groups of ops that both the public functions and the importers are made of.
#pragma once

#include <vector>

#include "weft/ops/value.h"

namespace weft::internal {

/// 0, 1, 2... along that axis of `x`, with size 1 on the others.
Value positions_along(Value x, int axis);
/// The position of the first or last extreme along an axis, which stays with size 1. NaN wins.
Value position_of_extreme(Value x, int axis, bool largest, bool last = false);
/// The gradients of x, the scale and the shift of a norm over `axes`, whose scale runs along
/// `channels`. It finds the statistics anew, so that these gradients can be differentiated in turn.
std::vector<Value> norm_gradients(Value x, Value scale, Value g, const Axes& axes, int channels,
                                  double epsilon);
/// Standard normal numbers from two sets of uniform ones in [0, 1).
Value normal_from(Value first, Value second);

}  // namespace weft::internal
