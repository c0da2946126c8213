// The ops that the pass fuse_image_layers makes of several layers. Only weft has kernels for them.
//
// rectified_convolution (x, weight, bias, scale, shift): a pointwise convolution of
//   relu(x * scale + shift).
// inverted_residual (x, and a weight and a bias each for narrowing, widening and filtering): a
//   pointwise convolution that widens, a depthwise one with the attributes, and one that narrows.
//   "after_widening" and "after_filtering" are each a PostOp::Kind, or -1.
// blend (x, positions, weights): along "axis", weighted sums of cells. Both tables are constants of
//   [taps, size of the result].
#include "weft/core/system/threads.h"
#include "weft/ops/cpu/inverted_residual.h"
#include "weft/ops/cpu/loops/cells.h"
#include "weft/ops/cpu/window_kernels.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/sliding.h"
#include "weft/ops/select.h"

namespace weft::internal {
namespace {

Types infer_rectified(const Types& inputs, const Attributes&) {
  TensorType result = like(inputs[0]);
  result.sizes[1] = inputs[1][0];
  return {result};
}

Types infer_inverted_residual(const Types& inputs, const Attributes& attributes) {
  TensorType result{DType::F32, {inputs[0][0], inputs[1][0]}};
  const Shape filters = inputs[5].shape();
  for (const SlidingAxis& axis :
       slide(inputs[0].sizes, {filters.begin() + 2, filters.end()}, attributes))
    result.sizes.push_back(axis.output);
  return {result};
}

Types infer_blend(const Types& inputs, const Attributes& attributes) {
  TensorType result = like(inputs[0]);
  result.sizes[axis_attribute(attributes, result.rank())] = inputs[1][1];
  return {result};
}

/// Sees the cells as [outer, size, inner].
Kernel prepare_blend(KernelRequest& request) {
  const int64_t pitch = request.read_cells();
  const int64_t result_pitch = request.write_cells();
  const Shape& x = request.inputs[0].shape;
  const int axis = axis_attribute(*request.attributes, x.rank());
  const int64_t size = x[axis];
  const int64_t channels = x[1];
  const int64_t inner = x.num_elements() / x.take(axis + 1).num_elements();
  const int64_t outer = x.take(axis).num_elements() / channels;
  const int64_t num_taps = request.inputs[1].shape[0];
  const int64_t picks = request.inputs[1].shape[1];
  const auto positions = request.constants[1]->transpose({1, 0}).to_vector<int64_t>();
  const auto weights = request.constants[2]->transpose({1, 0}).to_vector<float>();
  std::vector<BlendTap> taps(positions.size());
  for (size_t i = 0; i < taps.size(); ++i) taps[i] = {positions[i] * inner * pitch, weights[i]};

  // A run of cells is a whole line along the last axis, and otherwise what lies within one pick.
  const int64_t runs = inner == 1 ? 1 : picks;
  const int64_t cells = inner == 1 ? picks : inner;
  return {"weft:blend", [=](const KernelArguments& arguments) {
            parallel_for(
                outer * runs, 1 + 16384 / (cells * channels), [&](int64_t begin, int64_t end) {
                  for (int64_t run = begin; run < end; ++run) {
                    const CellRun source{arguments.input(0) + run / runs * size * inner * pitch,
                                         inner == 1 ? 0 : pitch, cells, channels};
                    blend_cells(source, &taps[run % runs * num_taps], num_taps,
                                arguments.result() + run * cells * result_pitch, result_pitch);
                  }
                });
          }};
}

}  // namespace

std::vector<Op> image_fusion_ops() {
  return {
      {.name = "rectified_convolution",
       .inputs = {5},
       .infer = infer_rectified,
       .prepare = prepare_rectified_convolution,
       .takes_epilogue = fits_either_kernel,
       .compiler_only = true},
      {.name = "inverted_residual",
       .inputs = {7},
       .infer = infer_inverted_residual,
       .prepare = prepare_inverted_residual,
       .takes_epilogue = fits_either_kernel,
       .compiler_only = true},
      {.name = "blend",
       .inputs = {3},
       .infer = infer_blend,
       .prepare = prepare_blend,
       .compiler_only = true},
  };
}

}  // namespace weft::internal
