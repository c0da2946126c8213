// Reductions of strided arrays over any set of axes.
#pragma once

#include <cstdint>
#include <memory>

#include "weft/core/dtype.h"
#include "weft/core/loops/operations.h"
#include "weft/core/shape.h"

namespace weft::internal {

/// An immutable, prepared reduction, as fast over outer axes as over inner ones. Float sums stay
/// accurate at any length, and give the same bits on any number of threads.
class Reduction {
 public:
  /// `result_shape` has the rank of `source_shape`, with 1 on the reduced axes. Source and result
  /// both hold `dtype`. Throws InvalidArgument for the Min or Max of no elements.
  Reduction(ReduceOp op, DType dtype, const Shape& source_shape, const Strides& source_strides,
            const Shape& result_shape, const Strides& result_strides);

  int64_t scratch_bytes() const;
  /// Allocates nothing. `scratch` holds `scratch_bytes()`, aligned to 64.
  void run(const void* source, void* result, void* scratch) const;

 private:
  struct Implementation;
  std::shared_ptr<const Implementation> implementation_;
};

}  // namespace weft::internal
