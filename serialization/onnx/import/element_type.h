// ONNX's numbers for element types.
#pragma once

#include <cstdint>

#include "weft/core/dtype.h"

namespace weft::internal {

/// Those of 4-bit integers, which weft holds two to a byte.
inline constexpr int kOnnxUint4 = 21;
inline constexpr int kOnnxInt4 = 22;

/// Throws Unsupported, with ONNX's name for it, if weft has no such type.
DType dtype_from_onnx(int64_t number);
int dtype_to_onnx(DType dtype);

}  // namespace weft::internal
