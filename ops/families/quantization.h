// Emits the ops that turn floats into scaled integers and back. quantization.cc describes them.
#pragma once

#include <optional>

#include "weft/ops/ir/op.h"

namespace weft::internal {

/// The integer q stands for (q - zero) * scale. Both are f32.
struct Scaling {
  /// Of a quantize or a dequantize.
  static Scaling of(std::span<const Value> inputs, const Attributes& attributes);

  /// One number, one for each position of the axis, or with a block the sizes of the tensor with
  /// that axis divided by it.
  Value scale;
  /// Likewise, or one number.
  Value zero;
  int64_t axis = 0;
  int64_t block = 0;
  /// For a weight: whether a product may round its other operand to 8 bits as it runs.
  bool rounds_input = false;
};

/// To integers of that type, which use all its bits unless `bits` says otherwise.
Value quantize(Value x, const Scaling& scaling, DType dtype, int bits = 0);
Value dequantize(Value q, const Scaling& scaling);
/// The fields of 2 or 4 bits in each byte along the last axis, the lowest first, as u8 or i8.
Value unpack(Value bytes, int64_t bits, bool is_signed);
/// The inverse, for a constant whose last axis is even.
Tensor pack_nibbles(const Tensor& fields);

/// The scale or the zero point of each element of `x`, in a shape that broadcasts against it.
Value spread_over(Value x, Value numbers, const Scaling& scaling);
/// `take` along the first axis, which dequantises only what it takes.
Value take_dequantized(Value q, const Scaling& scaling, Value indices, const Attributes& of_take);

/// Throws InvalidArgument, which gives the first wrong one. A block's scale may also be negative,
/// to put the longer side of its integers where its largest number is, or 0 for a block of zeros.
void require_scales(const Tensor& scales, bool are_of_blocks);

}  // namespace weft::internal
