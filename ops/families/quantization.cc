// The ops that quantised models are saved with. Each has a kernel that says what it means, and the
// compiler replaces most of them by those of integer.cc.
#include "weft/ops/families/quantization.h"

#include <algorithm>
#include <cmath>

#include "weft/ops/cpu/integer/kernels.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

bool holds_steps(DType dtype) { return is_integer(dtype) && element_bytes(dtype) <= 2; }

int64_t lowest_of(DType dtype, int bits) {
  return dtype == DType::I8 || dtype == DType::I16 ? -(int64_t{1} << (bits - 1)) : 0;
}

/// Inputs: the tensor, its scales and its zero points. Attributes: "axis" and "block".
void check_scaling(const Types& inputs, const Attributes& attributes) {
  const TensorType& x = inputs[0];
  const TensorType& scale = inputs[1];
  require_f32({scale, inputs[2]});
  if (inputs[2].rank() > 0 && !may_equal(inputs[2].sizes, scale.sizes))
    throw InvalidArgument("the zero points are ", inputs[2], ", but the scales are ", scale);
  const int64_t block = attributes.integer("block");
  if (block < 0) throw InvalidArgument("a block cannot have ", block, " elements");
  if (scale.rank() == 0) return;
  const int axis = axis_attribute(attributes, x.rank());
  if (block == 0) return require_vector(scale, x[axis], "scale");
  Sizes expected = x.sizes;
  expected[axis] = x[axis].is_number()
                       ? Size(x[axis].number() / block + (x[axis].number() % block != 0))
                       : Size();
  if (!may_equal(scale.sizes, expected))
    throw InvalidArgument("the scales are ", scale, ", but blocks of ", block, " in ", x, " need ",
                          expected);
}

/// Also has the attributes "to", "low" and "high".
Types infer_quantize(const Types& inputs, const Attributes& attributes) {
  require_f32({inputs[0]});
  check_scaling(inputs, attributes);
  const DType to = parse_dtype(attributes.text("to"));
  if (!holds_steps(to)) throw InvalidArgument("it cannot quantise to ", to);
  const int bits = 8 * static_cast<int>(element_bytes(to));
  const int64_t low = attributes.integer("low");
  const int64_t high = attributes.integer("high");
  if (low < lowest_of(to, bits) || high < low || high >= lowest_of(to, bits) + (1 << bits))
    throw InvalidArgument(to, " does not reach from ", low, " to ", high);
  return {{to, inputs[0].sizes}};
}

Types infer_dequantize(const Types& inputs, const Attributes& attributes) {
  if (!holds_steps(inputs[0].dtype) && inputs[0].dtype != DType::I32)
    throw InvalidArgument("it cannot dequantise ", inputs[0]);
  check_scaling(inputs, attributes);
  is_set(attributes, "rounds_input");
  return {{DType::F32, inputs[0].sizes}};
}

Types infer_unpack(const Types& inputs, const Attributes& attributes) {
  const int64_t bits = attributes.integer("bits");
  require_rank(inputs[0], 1);
  if (inputs[0].dtype != DType::U8 || (bits != 2 && bits != 4))
    throw InvalidArgument(inputs[0], " has no fields of ", bits, " bits");
  TensorType result{is_set(attributes, "signed") ? DType::I8 : DType::U8, inputs[0].sizes};
  Size& last = result.sizes.back();
  last = last.is_number() && last.number() < (int64_t{1} << 60) ? Size(last.number() * (8 / bits))
                                                                : Size();
  return {result};
}

/// The scale and the zero point that fit a tensor into u8, as ONNX's DynamicQuantizeLinear has
/// them.
Op choose_steps_op() {
  return {.name = "choose_steps",
          .infer =
              [](const Types& inputs, const Attributes&) {
                require_f32(inputs);
                return Types{{DType::F32}, {DType::F32}};
              },
          .gradient = [](const Backward&) { return Gradients{}; },
          .prepare = prepare_choose_steps};
}

/// The i32 that a sum of products of whole numbers is. Casting it back gives its input.
Op exact_op() {
  return {
      .name = "exact",
      .infer =
          [](const Types& inputs, const Attributes&) {
            require_f32(inputs);
            return Types{{DType::I32, inputs[0].sizes}};
          },
      .decompose = [](const Values& inputs,
                      const Attributes&) { return Values{cast(round(inputs[0]), DType::I32)}; }};
}

Attributes scaling_attributes(const Scaling& scaling) {
  const bool is_one = scaling.scale.rank() == 0;
  return {{"axis", is_one ? 0 : scaling.axis}, {"block", is_one ? 0 : scaling.block}};
}

}  // namespace

std::vector<Op> quantization_ops() {
  return {{.name = "quantize", .inputs = {3}, .infer = infer_quantize, .prepare = prepare_quantize},
          {.name = "dequantize",
           .inputs = {3},
           .infer = infer_dequantize,
           // A surrogate stands in for the integers, and a scale is held fixed.
           .gradient = [](const Backward&) { return Gradients{}; },
           .prepare = prepare_dequantize,
           .expands = true},
          {.name = "unpack", .infer = infer_unpack, .prepare = prepare_unpack, .expands = true},
          choose_steps_op(),
          exact_op()};
}

Scaling Scaling::of(std::span<const Value> inputs, const Attributes& attributes) {
  const int axis = inputs[1].rank() == 0 ? 0 : axis_attribute(attributes, inputs[0].rank());
  return {inputs[1], inputs[2], axis, attributes.integer("block"),
          is_set(attributes, "rounds_input")};
}

Value quantize(Value x, const Scaling& scaling, DType dtype, int bits) {
  if (!holds_steps(dtype)) throw InvalidArgument("it cannot quantise to ", dtype);
  if (bits == 0) bits = 8 * static_cast<int>(element_bytes(dtype));
  Attributes attributes = scaling_attributes(scaling);
  attributes.set("to", std::string(to_string(dtype)));
  attributes.set("low", lowest_of(dtype, bits));
  attributes.set("high", lowest_of(dtype, bits) + (1 << bits) - 1);
  return emit("quantize", {x, scaling.scale, scaling.zero}, attributes);
}

Value dequantize(Value q, const Scaling& scaling) {
  Attributes attributes = scaling_attributes(scaling);
  if (scaling.rounds_input) attributes.set("rounds_input", 1);
  return emit("dequantize", {q, scaling.scale, scaling.zero}, attributes);
}

Value unpack(Value bytes, int64_t bits, bool is_signed) {
  return emit("unpack", {bytes}, {{"bits", bits}, {"signed", int64_t{is_signed}}});
}

Tensor pack_nibbles(const Tensor& fields) {
  const Tensor dense = fields.contiguous();
  Tensor bytes =
      Tensor::uninitialized(DType::U8, fields.shape().with_size(-1, fields.shape()[-1] / 2));
  const auto* pair = static_cast<const uint8_t*>(dense.data());
  for (uint8_t& byte : bytes.mutable_values<uint8_t>()) {
    byte = static_cast<uint8_t>((pair[0] & 15) | pair[1] << 4);
    pair += 2;
  }
  return bytes;
}

Value spread_over(Value x, Value numbers, const Scaling& scaling) {
  if (numbers.rank() == 0) return numbers;
  if (scaling.block == 0) return along_axis(numbers, x, scaling.axis);
  return take(numbers, iota(size_of(x, scaling.axis)) / scaling.block, scaling.axis);
}

Value take_dequantized(Value q, const Scaling& scaling, Value indices, const Attributes& of_take) {
  const auto rows_of = [&](Value x) { return emit("take", {x, indices}, of_take); };
  const Node* const maker = q.builder().producer(q.id());
  const bool is_packed = maker != nullptr && maker->op->name == "unpack" && q.rank() > 1;
  const Attributes of_unpack = is_packed ? maker->attributes : Attributes();
  const Value rows = is_packed
                         ? emit("unpack", {rows_of(q.builder().value(maker->inputs[0]))}, of_unpack)
                         : rows_of(q);
  const int axis = scaling.scale.rank() == 0 ? 0 : normalize_axis(scaling.axis, q.rank());
  if (scaling.scale.rank() == 0 || axis > 0) {
    const auto own = [&](Value x) { return scaling.block > 0 && x.rank() > 0 ? rows_of(x) : x; };
    return dequantize(rows,
                      {own(scaling.scale), own(scaling.zero), axis - q.rank(), scaling.block});
  }
  const auto by_row = [&](Value x) {
    return x.rank() == 0 ? x : rows_of(spread_over(q, x, scaling));
  };
  return (cast(rows, DType::F32) - by_row(scaling.zero)) * by_row(scaling.scale);
}

void require_scales(const Tensor& scales, bool are_of_blocks) {
  const Tensor floats = scales.cast(DType::F32).contiguous();
  const std::span<const float> all = floats.values<float>();
  const auto wrong = std::ranges::find_if(
      all, [&](float scale) { return !std::isfinite(scale) || (scale <= 0 && !are_of_blocks); });
  if (wrong == all.end()) return;
  throw InvalidArgument("a scale must be finite", are_of_blocks ? "" : " and above 0", ", but ",
                        all.size() == 1 ? "it" : join_text("element ", wrong - all.begin()), " is ",
                        *wrong);
}

}  // namespace weft::internal
