// Tensors that grow a little at a time, in time that is linear in their last size.
#pragma once

#include <cstddef>
#include <vector>

#include "weft/core/tensor.h"

namespace weft::internal {

/// `past` with one more row on its last axis but one, which the caller writes. With `keeps_room`
/// the result has room behind it, so that the next call need not copy it. `past` stays as it is,
/// and if it is grown twice, the second call copies it.
Tensor with_one_more_row(const Tensor& past, bool keeps_room);
/// Whether the tensor is such a result.
bool has_room(const Tensor& tensor);

/// Joins tensors along axis 0.
class Rows {
 public:
  /// `most_bytes` is as `CompileOptions::max_memory`.
  Rows(const Tensor& start, int64_t most_bytes);

  /// Throws InvalidArgument if its other sizes are not those of the rows so far.
  void append(const Tensor& part);
  Tensor all() const;

 private:
  DType dtype_;
  Shape shape_;
  int64_t most_bytes_;
  std::vector<std::byte> bytes_;
};

}  // namespace weft::internal
