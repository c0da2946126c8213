// Memory for arrays of objects, with the same refusals as for arrays of numbers.
#pragma once

#include <exception>
#include <vector>

#include "weft/core/error.h"
#include "weft/core/shape.h"

namespace weft::detail {

/// An empty vector that can take the elements of `shape`.
template <typename T>
std::vector<T> vector_with_room(const Shape& shape) {
  const int64_t count = shape.num_elements();
  std::vector<T> values;
  try {
    values.reserve(count);
  } catch (const std::exception&) {
    throw Error("out of memory for shape ", shape, " at ", sizeof(T), " bytes an element");
  }
  return values;
}

}  // namespace weft::detail
