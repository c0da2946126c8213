// Operators that draw random numbers. A node's "seed" only tells its numbers from others'; the
// model's seed and the number of the call decide them too.
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

Value draw(Call& call, const SizeList& sizes, int number = 0) {
  return call.random(sizes, join_text('/', call.get_or("seed", 0.0), '/', number));
}

Value as_stated(Call& call, Value x) {
  return cast(x, call.has("dtype") ? dtype_from_onnx(call.integer("dtype")) : call.dtype(0));
}

SizeList stated_sizes(Call& call) {
  return call.num_inputs() > 0 ? sizes_of(call.input(0))
                               : to_size_list(Shape(call.integers("shape")));
}

Outputs draw_uniform(Call& call) {
  const double low = call.real("low");
  return as_stated(call, draw(call, stated_sizes(call)) * (call.real("high") - low) + low);
}

Outputs draw_normal(Call& call) {
  const SizeList sizes = stated_sizes(call);
  const Value normal = normal_from(draw(call, sizes), draw(call, sizes, 1));
  return as_stated(call, normal * call.real("scale") + call.real("mean"));
}

Outputs draw_bits(Call& call) {
  const Value chances = call.input(0);
  return as_stated(call, cast(draw(call, sizes_of(chances)), chances.dtype()) < chances);
}

/// A sample's class is the number of classes whose running share it has passed.
Outputs draw_classes(Call& call) {
  require_rank(call.input(0).type(), 2, 2);
  const Value shares = emit("cumulative_sum",
                            {softmax_of_floats(cast(call.input(0), DType::F64), 1)}, {{"axis", 1}});
  const Value samples =
      cast(draw(call, {size_of(shares, 0), call.integer("sample_size"), 1}), DType::F64);
  return as_stated(call,
                   sum(cast(unsqueeze(slice(shares, 1, 0, -1), 1) <= samples, DType::I64), {2}));
}

}  // namespace

Operators random_operators() {
  return {
      {"Bernoulli", draw_bits},        {"Multinomial", draw_classes},
      {"RandomNormal", draw_normal},   {"RandomNormalLike", draw_normal},
      {"RandomUniform", draw_uniform}, {"RandomUniformLike", draw_uniform},
  };
}

}  // namespace weft::internal
