// ONNX Runtime's operators on weights of a few bits, with a scale for each block.
#include <limits>

#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/lists.h"
#include "weft/serialization/onnx/import/scaled.h"

namespace weft::internal {
namespace {

int64_t count_attribute(Call& call, std::string_view name, int64_t otherwise = 0) {
  const int64_t count = call.get_or(name, otherwise);
  if (count < 1 || count > std::numeric_limits<int32_t>::max())
    throw InvalidArgument("'", name, "' cannot be ", count);
  return count;
}

int64_t bits_attribute(Call& call) {
  const auto bits = call.get_or<int64_t>("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    throw Unsupported("it has ", bits, " bits, and not 2, 4 or 8");
  return bits;
}

/// That input in a shape that its number of elements must fill.
Value as_shape(const Call& call, size_t input, Value given, const Shape& shape) {
  if (!given.type().is_concrete()) call.require_known_sizes();
  if (shape_of(given).num_elements() != shape.num_elements())
    throw InvalidArgument(call.name_of(input), " is ", given.type(), ", but ", shape,
                          " elements were expected");
  const Tensor* stored = constant_of(given);
  return stored != nullptr ? call.constant(stored->reshape(shape))
                           : reshape(given, to_size_list(shape));
}

/// The fields of that shape in an input of bytes, whose rows have room for `padded` fields or more.
Value packed_input(const Call& call, size_t input, int64_t bits, const Shape& shape,
                   int64_t padded) {
  if (call.dtype(input) != DType::U8)
    throw InvalidArgument(call.name_of(input), " is ", call.dtype(input), ", not u8");
  const Value bytes =
      as_shape(call, input, call.input(input), shape.with_size(-1, (padded * bits + 7) / 8));
  const Value fields = bits == 8 ? bytes : unpack(bytes, bits, false);
  return fields.fixed_size(-1) == shape[-1] ? fields : slice(fields, -1, 0, shape[-1]);
}

/// One for each scale. Without any, it is the middle of the fields' range.
Value packed_zeros(const Call& call, size_t input, int64_t bits, const Shape& shape) {
  if (!call.has_input(input))
    return call.constant(Tensor::scalar(static_cast<float>(1 << (bits - 1))));
  return cast(is_floating(call.dtype(input)) ? as_shape(call, input, call.input(input), shape)
                                             : packed_input(call, input, bits, shape, shape[-1]),
              DType::F32);
}

/// Inputs: x, the weight [N, blocks, bytes of a block], scales, zero points, groups, bias.
Outputs product_of_blocks(Call& call) {
  constexpr int64_t kInt8Level = 4;
  if (call.has_input(4))
    throw Unsupported("its g_idx, which reorders the blocks, is not supported");
  const int64_t depth = count_attribute(call, "K");
  const int64_t columns = count_attribute(call, "N");
  const int64_t block = count_attribute(call, "block_size");
  if (block % 16 != 0) throw InvalidArgument("'block_size' cannot be ", block);
  const int64_t bits = bits_attribute(call);
  const Shape blocks = {columns, (depth + block - 1) / block};
  const Value weight = dequantize(
      packed_input(call, 1, bits, {columns, depth}, blocks[1] * block),
      {as_shape(call, 2, read_scale(call, 2, true), blocks), packed_zeros(call, 3, bits, blocks), 1,
       block, call.get_or<int64_t>("accuracy_level", 0) == kInt8Level});
  const Value x = call.input(0);
  const Value y = linear(x.rank() == 1 ? unsqueeze(x, 0) : x, weight, call.optional_input(5));
  return x.rank() == 1 ? squeeze(y, 0) : y;
}

/// Inputs: the table, indices, scales, zero points. The table is of 4-bit integers, whose zero
/// point is 0 by default, or of bytes that hold fields.
Outputs gather_blocks(Call& call) {
  const int64_t bits = bits_attribute(call);
  Value table = call.input(0);
  Scaling scaling{read_scale(call, 2, true), call.constant(Tensor::scalar(0.0F)),
                  normalize_axis(call.get_or<int64_t>("quantize_axis", 1), table.rank()),
                  count_attribute(call, "block_size", 128)};
  if (!scaling.scale.type().is_concrete()) call.require_known_sizes();
  if (!call.has_nibbles(0)) {
    if (bits < 8) table = unpack(table, bits, false);
    scaling.zero = packed_zeros(call, 3, bits, shape_of(scaling.scale));
  } else if (call.has_input(3)) {
    scaling.zero = cast(call.input(3), DType::F32);
  }
  return take_wrapping(dequantize(table, scaling), call.input(1),
                       call.get_or<int64_t>("gather_axis", 0));
}

}  // namespace

Operators quantized_block_operators() {
  return {{"com.microsoft.GatherBlockQuantized", like_input(2, gather_blocks)},
          {"com.microsoft.MatMulNBits", like_input(0, product_of_blocks)}};
}

}  // namespace weft::internal
