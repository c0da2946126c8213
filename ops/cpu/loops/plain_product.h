// The matrix product in the types that oneDNN lacks.
#pragma once

#include "weft/core/dtype.h"
#include "weft/core/shape.h"

namespace weft::internal {

/// Row-major matrices, none of them empty, whose leading axes broadcast.
struct PlainProduct {
  void run(const void* left_data, const void* right_data, void* result_data) const;

  /// F64, or I64, which wraps.
  DType dtype = DType::F64;
  Shape left;
  Shape right;
  Shape result;
};

}  // namespace weft::internal
