// Operators that make a tensor from a few numbers.
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

Outputs constant_value(Call& call) {
  if (call.has("value")) return call.constant(call.get<Tensor>("value"));
  if (call.has("value_int")) return call.constant(call.integer("value_int"));
  if (call.has("value_ints")) return call.required_list("value_ints", 0);
  if (call.has("value_float"))
    return call.constant(Tensor::scalar<float>(call.real("value_float")));
  if (!call.has("value_floats")) throw Unsupported("only a constant of numbers is supported");
  const auto& numbers = call.get<std::vector<double>>("value_floats");
  return call.constant(Tensor::of({std::ssize(numbers)}, numbers).cast(DType::F32));
}

Outputs constant_of_shape(Call& call) {
  const Value fill = call.constant(call.get_or("value", Tensor::scalar(0.0F)).reshape({}));
  return emit("broadcast", {fill, settle(call.input(0))});
}

Outputs range(Call& call) {
  call.ignore("stash_type");  // It is for 16-bit floats, which compute in f32 anyway.
  const DType wide = is_floating(call.dtype(0)) ? DType::F64 : DType::I64;
  const auto operand = [&](size_t index) { return cast(scalar(call.input(index)), wide); };
  const Value start = operand(0);
  const Value step = operand(2);
  const Value distance = operand(1) - start;
  const bool counts_up = wide == DType::I64 && known_number(step) == 1;
  if (counts_up) return iota(settle(maximum(distance, 0))) + start;
  const Value steps =
      wide == DType::F64 ? ceil(distance / step) : (distance + step - sign(step)) / step;
  return cast(iota(settle(maximum(steps, 0))), wide) * step + start;
}

Outputs eye(Call& call) {
  const Value x = call.input(0);
  require_rank(x.type(), 2, 2);
  const Value diagonal = equal(positions_along(x, 1) - positions_along(x, 0), call.integer("k"));
  return cast(diagonal, call.has("dtype") ? dtype_from_onnx(call.integer("dtype")) : call.dtype(0));
}

Outputs one_hot(Call& call) {
  const Value depth = settle(scalar(call.input(1)));
  Value indices = cast(call.input(0), DType::I64);
  if (call.version() >= 11) indices = where(indices < 0, indices + depth, indices);
  const int axis = call.axis(indices.rank() + 1);
  indices = unsqueeze(indices, axis);
  const Value values = expect_sizes(call.input(2), {2}, "the pair of values");
  return where(equal(indices, along_axis(iota(depth), indices, axis)), slice(values, 0, 1, 2),
               slice(values, 0, 0, 1));
}

}  // namespace

Operators generator_operators() {
  return {
      {"Constant", constant_value},
      {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye},
      {"OneHot", one_hot},
      {"Range", range},
  };
}

}  // namespace weft::internal
