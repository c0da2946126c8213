// Conversion between floats and scaled integers. What lies between the two computes on floats.
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

/// The scale or the zero point as f32, in a shape that broadcasts against the data. There is one
/// for all elements, one per position of an axis, or one per block of positions.
Value spread(Call& call, size_t input) {
  const Value x = call.input(0);
  const auto axis = call.get_or<int64_t>("axis", 1);
  const auto block = call.get_or<int64_t>("block_size", 0);
  if (!call.has_input(input)) return call.constant(Tensor::scalar(0.0F));
  const Value given = cast(call.input(input), DType::F32);
  if (block < 0) throw InvalidArgument("the block_size cannot be ", block);
  if (block > 0) return take(given, iota(size_of(x, axis)) / block, axis);
  require_rank(given.type(), 0, 1);
  if (given.rank() == 1 && !given.type().is_concrete()) call.require_known_sizes();
  if (given.rank() == 0 || given.type()[0] == 1) return scalar(given);
  return along_axis(given, x, normalize_axis(axis, x.rank()));
}

DType type_attribute(Call& call, std::string_view name, DType otherwise) {
  const auto number = call.get_or<int64_t>(name, 0);
  return number == 0 ? otherwise : dtype_from_onnx(number);
}

Outputs quantize(Call& call) {
  call.ignore("saturate");  // It concerns only 8-bit floats.
  const DType to =
      type_attribute(call, "output_dtype", call.has_input(2) ? call.dtype(2) : DType::U8);
  if (!is_integer(to) || element_bytes(to) > 2) throw InvalidArgument("it cannot quantise to ", to);
  const DType precision = type_attribute(call, "precision", call.dtype(1));
  Value quotient = cast(call.input(0), DType::F32) / spread(call, 1);
  if (is_floating(precision)) quotient = cast(cast(quotient, precision), DType::F32);
  const int levels = 1 << 8 * element_bytes(to);
  const int lowest = to == DType::I8 || to == DType::I16 ? -levels / 2 : 0;
  return cast(clip(round(quotient) + spread(call, 2), lowest, lowest + levels - 1), to);
}

Outputs dequantize(Call& call) {
  return cast((cast(call.input(0), DType::F32) - spread(call, 2)) * spread(call, 1),
              type_attribute(call, "output_dtype", call.dtype(1)));
}

/// ONNX's own definition divides by zero where all elements are 0. The scale is then 1.
Outputs quantize_dynamically(Call& call) {
  const Value x = call.input(0);
  const Value low = minimum(min(x), 0);
  const Value range = maximum(max(x), 0) - low;
  const Value scale = where(equal(range, 0), 1, range / 255);
  const Value zero = round(clip(-low / scale, 0, 255));
  return Values{cast(clip(round(x / scale) + zero, 0, 255), DType::U8), scale,
                cast(zero, DType::U8)};
}

}  // namespace

Operators quantization_operators() {
  return {{"DequantizeLinear", dequantize},
          {"DynamicQuantizeLinear", quantize_dynamically},
          {"QuantizeLinear", quantize}};
}

}  // namespace weft::internal
