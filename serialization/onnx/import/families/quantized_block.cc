// ONNX Runtime's operators on weights of a few bits, with a scale for each block.
#include <array>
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

Value byte_input(const Call& call, size_t input) {
  if (call.dtype(input) != DType::U8)
    throw InvalidArgument(call.name_of(input), " is ", call.dtype(input), ", not u8");
  return call.input(input);
}

/// The fields of that shape in an input of bytes, whose rows have room for `padded` fields or more.
Value packed_input(const Call& call, size_t input, int64_t bits, const Shape& shape,
                   int64_t padded) {
  const Value bytes =
      as_shape(call, input, byte_input(call, input), shape.with_size(-1, (padded * bits + 7) / 8));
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

Value linear_of_any_rank(Value x, Value weight, const std::optional<Value>& bias) {
  const Value y = linear(x.rank() == 1 ? unsqueeze(x, 0) : x, weight, bias);
  return x.rank() == 1 ? squeeze(y, 0) : y;
}

/// Floats, where `blocks` names the block of each position along the depth.
Value dequantize_scattered(Value fields, const Scaling& scaling, Value blocks) {
  const auto spread = [&](Value x) { return x.rank() == 0 ? x : take(x, blocks, 1); };
  return (cast(fields, DType::F32) - spread(scaling.zero)) * spread(scaling.scale);
}

/// Inputs: x, the weight [N, blocks, bytes of a block], scales, zero points, groups, bias.
Outputs product_of_blocks(Call& call) {
  constexpr int64_t kInt8Level = 4;
  const int64_t depth = count_attribute(call, "K");
  const int64_t columns = count_attribute(call, "N");
  const int64_t block = count_attribute(call, "block_size");
  if (block % 16 != 0) throw InvalidArgument("'block_size' cannot be ", block);
  const int64_t bits = bits_attribute(call);
  const Shape blocks = {columns, (depth + block - 1) / block};
  const Value fields = packed_input(call, 1, bits, {columns, depth}, blocks[1] * block);
  const Scaling scaling{as_shape(call, 2, read_scale(call, 2, true), blocks),
                        packed_zeros(call, 3, bits, blocks), 1, block,
                        call.get_or<int64_t>("accuracy_level", 0) == kInt8Level};
  const Value weight =
      call.has_input(4) ? dequantize_scattered(fields, scaling, slice(call.input(4), 0, 0, depth))
                        : dequantize(fields, scaling);
  return linear_of_any_rank(call.input(0), weight, call.optional_input(5));
}

/// [256, 2]: what the two codes in a byte stand for in bitsandbytes' FP4 or NF4, the high one
/// first.
Tensor meanings_of_bytes(bool is_normal) {
  constexpr std::array kMagnitudes = {0.0F,     1.0F / 192, 2.0F / 3, 1.0F,
                                      1.0F / 3, 0.5F,       1.0F / 6, 0.25F};
  constexpr std::array kQuantiles = {-1.0F,        -0.6961928F,  -0.52507305F, -0.39491749F,
                                     -0.28444138F, -0.18477343F, -0.09105004F, 0.0F,
                                     0.0795803F,   0.1609302F,   0.2461123F,   0.33791524F,
                                     0.44070983F,  0.562617F,    0.72295684F,  1.0F};
  std::vector<float> meanings;
  for (int byte = 0; byte < 256; ++byte) {
    for (const int code : {byte / 16, byte % 16})
      meanings.push_back(is_normal ? kQuantiles[code]
                                   : kMagnitudes[code % 8] * (code < 8 ? 1 : -1));
  }
  return Tensor::of({256, 2}, meanings);
}

/// Inputs: x, the codes of the weight [N, K] as one list, and a scale for each block of that list.
Outputs product_of_codes(Call& call) {
  call.ignore("training_mode");
  if (call.get_or<int64_t>("transB", 1) != 1) throw Unsupported("its weight must be transposed");
  const int64_t depth = count_attribute(call, "K");
  const int64_t columns = count_attribute(call, "N");
  const int64_t block = count_attribute(call, "block_size");
  const int64_t size = depth * columns;
  const int64_t blocks = (size + block - 1) / block;
  // Its padding is made, so a block may not be huge.
  if (block > 4096) throw InvalidArgument("'block_size' cannot be ", block);
  const Value bytes = as_shape(call, 1, byte_input(call, 1), {(size + 1) / 2});
  const Value scales = as_shape(call, 2, read_scale(call, 2, true), {blocks, 1});
  const Value meanings = call.constant(meanings_of_bytes(call.flag("quant_type")));
  const Value list = slice(reshape(take(meanings, cast(bytes, DType::I32), 0), {-1}), 0, 0, size);
  const Value scaled =
      reshape(pad_axis(list, 0, 0, blocks * block - size), {blocks, block}) * scales;
  const Value weight = reshape(slice(reshape(scaled, {-1}), 0, 0, size), {columns, depth});
  return linear_of_any_rank(call.input(0), weight, {});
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
          {"com.microsoft.MatMulBnb4", like_input(0, product_of_codes)},
          {"com.microsoft.MatMulNBits", like_input(0, product_of_blocks)}};
}

}  // namespace weft::internal
