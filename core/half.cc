#include "weft/core/half.h"

#include <hwy/base.h>

namespace weft {

Float16::Float16(float value) : bits(hwy::BitCastScalar<uint16_t>(hwy::F16FromF32(value))) {}

Float16::operator float() const {
  return hwy::F32FromF16(hwy::BitCastScalar<hwy::float16_t>(bits));
}

BFloat16::BFloat16(float value) : bits(hwy::BitCastScalar<uint16_t>(hwy::BF16FromF32(value))) {}

BFloat16::operator float() const {
  return hwy::F32FromBF16(hwy::BitCastScalar<hwy::bfloat16_t>(bits));
}

}  // namespace weft
