// The strided-loop engine behind eager arithmetic and the graph's own kernels.
//
// A BlockFunction does one operation on a two-dimensional block, on the widest vectors the CPU has.
// A LoopNest walks arrays of any rank and strides as few such blocks as it can.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "weft/core/dtype.h"
#include "weft/core/loops/operations.h"
#include "weft/core/shape.h"

namespace weft::internal {

/// The destination and up to three sources.
inline constexpr int kMaxOperands = 4;

/// The fewest elements worth waking a thread for.
inline constexpr int64_t kLoopGrain = 1 << 15;

struct Block {
  /// Strides count elements, and may be zero (in a source) or negative.
  struct Operand {
    void* data = nullptr;
    int64_t row_stride = 0;
    int64_t column_stride = 0;
  };

  int64_t rows = 0;
  int64_t columns = 0;
  /// The destination comes first. It may be exactly one of the sources, but overlap none otherwise.
  std::array<Operand, kMaxOperands> operands;
};

/// Runs on the calling thread, and allocates nothing. Integer division by zero throws.
using BlockFunction = void (*)(const Block&);

/// Integers wrap, and their division rounds toward zero; Not, And, Or and Xor act on their bits.
/// Each returns null if the operation is not defined on that type.
BlockFunction find_unary(UnaryOp op, DType source);
BlockFunction find_binary(BinaryOp op, DType sources);
/// Sources: a bool condition, the value where it holds, the value elsewhere.
BlockFunction find_select(DType values);
/// Copies, converting as `Tensor::cast` does.
BlockFunction find_copy(DType destination, DType source);

/// An immutable walk over arrays of one shape. It orders the axes to suit the destination, merges
/// those that are contiguous in every operand, and uses threads for large work.
class LoopNest {
 public:
  struct Operand {
    DType dtype = DType::F32;
    /// One per axis of the shape; zero along an axis that a source is broadcast over.
    Strides strides;
  };

  /// The destination comes first.
  LoopNest(const Shape& shape, std::span<const Operand> operands);

  /// `data` holds each operand's first element. Allocates nothing; does nothing on an empty shape.
  void run(BlockFunction function, std::span<void* const> data) const;

 private:
  void run_range(BlockFunction function, std::span<void* const> data, int64_t begin,
                 int64_t end) const;

  AxisVector sizes_;
  std::array<Operand, kMaxOperands> operands_;
  int num_operands_ = 0;
};

/// The strides with which an array of `shape` and `strides` reads as one of shape `target`.
/// Throws InvalidArgument if it does not broadcast to that.
Strides broadcast_strides(const Shape& shape, const Strides& strides, const Shape& target);

}  // namespace weft::internal
