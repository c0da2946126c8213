// What makes a tensor a sequence.
#pragma once

#include "weft/ops/tensor_type.h"

namespace weft::internal {

/// Whether axis 1 is time: [batch, time, features], or one number per step of an open length.
inline bool has_steps(const TensorType& type) {
  return type.rank() == 3 || (type.rank() == 2 && !type[1].is_number());
}

}  // namespace weft::internal
