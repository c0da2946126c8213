// The matrix product of arrays, computed at once rather than in a graph.
#pragma once

#include <concepts>

#include "weft/core/array/array.h"

namespace weft {
namespace detail {
Tensor multiply_matrices(const Tensor& left, const Tensor& right);
}  // namespace detail

/// NumPy's `matmul`: the last two axes are the matrices, and those before them broadcast. A vector
/// is a row on the left and a column on the right. Floats and 16-bit floats run on oneDNN in f32.
/// It has nothing for doubles and integers, which take a slower loop. Throws InvalidArgument.
template <NumberArray Left, NumberArray Right>
  requires std::same_as<typename Left::value_type, typename Right::value_type>
auto matmul(const Left& left, const Right& right) {
  return NdArray<typename Left::value_type>(detail::multiply_matrices(left, right));
}

}  // namespace weft
