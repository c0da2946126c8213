// Checks on the numbers that configure vertices and training. Each throws InvalidArgument, and
// refuses NaN.
#pragma once

#include <cmath>
#include <string_view>

#include "weft/core/error.h"

namespace weft::internal {

inline void require_at_least(std::string_view setting, double value, double least) {
  if (!std::isfinite(value) || value < least) {
    throw InvalidArgument(setting, " must be at least ", least, ", not ", value);
  }
}

inline void require_positive(std::string_view setting, double value) {
  if (!std::isfinite(value) || value <= 0)
    throw InvalidArgument(setting, " must be above 0, not ", value);
}

inline void require_share(std::string_view setting, double value) {
  if (!(value >= 0 && value <= 1)) throw InvalidArgument(setting, " must lie in 0..1, not ", value);
}

/// For the decay of a moving average.
inline void require_below_one(std::string_view setting, double value) {
  if (!(value >= 0 && value < 1))
    throw InvalidArgument(setting, " must be at least 0 and below 1, not ", value);
}

}  // namespace weft::internal
