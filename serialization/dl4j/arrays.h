// Values as Java's DataOutputStream writes them, and arrays as ND4J does.
#pragma once

#include <cstdint>
#include <string>

#include "weft/serialization/io/input.h"

namespace weft::internal::dl4j {

template <Element T>
T read_number(Input& input) {
  return input.read_tensor(dtype_of<T>(), {}, std::endian::big).template item<T>();
}

/// A length of 16 bits, and that many bytes.
std::string read_string(Input& input);

/// What stands before the elements of an array.
struct ArrayHeader {
  static ArrayHeader read(Input& input);

  Shape shape;
  Strides strides;
  DType dtype = DType::F32;
  /// The elements that follow. The strides stay within them.
  int64_t count = 0;
};

/// A whole array, row-major and in the type that it was stored in.
Tensor read_array(Input& input);

}  // namespace weft::internal::dl4j
