// The vector loop that looks for NaN and infinity.
#pragma once

#include <cstdint>

namespace weft::internal {

bool all_finite(const float* values, int64_t count);

}  // namespace weft::internal
