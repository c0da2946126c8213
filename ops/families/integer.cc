// The ops that the compiler runs quantised models with. ir/steps.h names the inputs of the
// products.
//
// integer_product and integer_convolution take u8 and an i8 weight whose first axis is the output
// channels, with an f32 bias, scale and zero point for each of those, and the input's f32 scale and
// i32 zero point. An input of floats is rounded first, each row or image by a scale of its own.
// Their attributes say what follows: an "activation"; or a rounding to the "first" steps and the
// sum with a last input in the "residual" steps; and then a rounding to the "last" steps. Without
// those the result is f32, or with "is_exact" the i32 sums. "is_narrow" promises weights within 64,
// and without "has_zeros" their zero points are 0.
//
// compact_product takes f32 and a weight [columns, depth]: 16-bit floats, or u8 of so many "bits"
// with a scale for each "block" along the depth, and as many zero points or one. Other
// attributes say in which types those can be packed, and whether the input may be rounded by
// blocks.
#include "weft/ops/cpu/integer/kernels.h"
#include "weft/ops/families/element_wise.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/select.h"

namespace weft::internal {
namespace {

DType integer_result(const Attributes& attributes) {
  return attributes.contains("last")      ? DType::U8
         : is_set(attributes, "is_exact") ? DType::I32
                                          : DType::F32;
}

Op product_like(std::string_view name, std::string_view of_floats,
                Kernel (*prepare)(KernelRequest&)) {
  return {.name = name,
          .inputs = {kZeros + 1, kResidual + 1},
          .infer =
              [of_floats](const Types& inputs, const Attributes& attributes) {
                Types results = find_op(of_floats).infer(
                    {{DType::F32, inputs[kInput].sizes}, {DType::F32, inputs[kWeight].sizes}},
                    attributes);
                results[0].dtype = integer_result(attributes);
                return results;
              },
          .prepare = prepare,
          .takes_epilogue = fits_either_kernel,
          .compiler_only = true};
}

/// A weight of 16-bit floats as f32.
Op widen_op() {
  return element_wise(
      {.name = "widen",
       .loop = [](const Types& inputs, DType result) { return find_copy(result, inputs[0].dtype); },
       .expands = true,
       .compiler_only = true},
      [](const Types&, const Attributes&) { return DType::F32; });
}

/// It is its first input, whose gradient goes to its second: a smooth function of the same values.
Op surrogate_op() {
  return {.name = "surrogate",
          .inputs = {2},
          .infer = infer_like_first,
          .gradient = [](const Backward& node) { return Gradients{std::nullopt, node.gradient()}; },
          .decompose = [](const Values& inputs, const Attributes&) { return Values{inputs[0]}; },
          .compiler_only = true};
}

}  // namespace

std::vector<Op> integer_ops() {
  return {
      product_like("integer_product", "matmul", select_integer_product),
      product_like("integer_convolution", "convolution", select_integer_convolution),
      product_like("compact_product", "matmul", prepare_compact_product),
      // The sum of two tensors of one shape, in the steps "first" and "residual", in the "last".
      {.name = "add_steps",
       .inputs = {2},
       .infer = infer_like_first,
       .prepare = prepare_add_steps,
       .compiler_only = true},
      // Each byte's entry in a table of 256.
      {.name = "look_up",
       .inputs = {2},
       .infer = infer_like_first,
       .prepare = prepare_look_up,
       .compiler_only = true},
      widen_op(),
      surrogate_op(),
  };
}

}  // namespace weft::internal
