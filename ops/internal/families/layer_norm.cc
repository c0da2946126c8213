// Normalisation of the last axis, on oneDNN. Besides its result, the op gives each row's mean and
// variance, which only its gradient reads.
#include "weft/ops/internal/onednn.h"
#include "weft/ops/internal/shape_rules.h"
#include "weft/ops/neural.h"

namespace weft {
namespace internal {
namespace {

const auto kAffine = dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;

Types infer_layer_norm(const Types& inputs, const Attributes& attributes) {
  require_f32(inputs);
  const TensorType& x = inputs[0];
  require_rank(x, 1);
  require_vector(inputs[1], x[-1], "scale");
  require_vector(inputs[2], x[-1], "shift");
  if (x[-1] == 0) throw InvalidArgument(x, " has no features to normalise");
  require_epsilon(attributes);
  const TensorType per_row{DType::F32, {x.sizes.begin(), x.sizes.end() - 1}};
  return {like(x), per_row, per_row};
}

Gradients layer_norm_gradient(const Backward& node) {
  const Values gradients =
      emit_all("layer_norm_backward",
               {node.inputs[0], node.inputs[1], node.results[1], node.results[2], node.gradient()},
               node.attributes);
  return {gradients.begin(), gradients.end()};
}

struct Geometry {
  explicit Geometry(KernelRequest& request)
      : epsilon(static_cast<float>(request.attributes->real("epsilon"))) {
    request.require_row_major();
    const Shape& shape = request.inputs[0].shape;
    const int64_t rows = shape.num_elements() / shape[-1];
    matrix = desc_of(Layout::row_major(DType::F32, {rows, shape[-1]}));
    per_row = desc_of(Layout::row_major(DType::F32, {rows}));
    per_column = desc_of(Layout::row_major(DType::F32, {shape[-1]}));
  }

  dnnl::layer_normalization_forward::primitive_desc forward() const {
    return {engine(), dnnl::prop_kind::forward_training,
            matrix,   matrix,
            per_row,  epsilon,
            kAffine,  primitive_attributes(),
            true};
  }

  float epsilon;
  MemoryDesc matrix;
  MemoryDesc per_row;
  MemoryDesc per_column;
};

Kernel prepare_forward(KernelRequest& request) {
  const Geometry geometry(request);
  return make_kernel(request, geometry.forward(),
                     {Binding::input(DNNL_ARG_SRC, 0, geometry.matrix),
                      Binding::input(DNNL_ARG_SCALE, 1, geometry.per_column),
                      Binding::input(DNNL_ARG_SHIFT, 2, geometry.per_column),
                      Binding::result(DNNL_ARG_DST, 0, geometry.matrix),
                      Binding::result(DNNL_ARG_MEAN, 1, geometry.per_row),
                      Binding::result(DNNL_ARG_VARIANCE, 2, geometry.per_row)});
}

Kernel prepare_backward(KernelRequest& request) {
  const Geometry geometry(request);
  const dnnl::layer_normalization_backward::primitive_desc descriptor(
      engine(), dnnl::prop_kind::backward, geometry.matrix, geometry.matrix, geometry.matrix,
      geometry.per_row, geometry.epsilon, kAffine, geometry.forward(), primitive_attributes(),
      true);
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_SRC, 0, geometry.matrix),
                      Binding::input(DNNL_ARG_SCALE, 1, geometry.per_column),
                      // oneDNN 3.7 counts the shift among the inputs, though it never reads it.
                      Binding::input(DNNL_ARG_SHIFT, 1, geometry.per_column),
                      Binding::input(DNNL_ARG_MEAN, 2, geometry.per_row),
                      Binding::input(DNNL_ARG_VARIANCE, 3, geometry.per_row),
                      Binding::input(DNNL_ARG_DIFF_DST, 4, geometry.matrix),
                      Binding::result(DNNL_ARG_DIFF_SRC, 0, geometry.matrix),
                      Binding::result(DNNL_ARG_DIFF_SCALE, 1, geometry.per_column),
                      Binding::result(DNNL_ARG_DIFF_SHIFT, 2, geometry.per_column)});
}

}  // namespace

std::vector<Op> layer_norm_ops() {
  return {
      {"layer_norm", {3}, infer_layer_norm, layer_norm_gradient, prepare_forward},
      {.name = "layer_norm_backward",
       .inputs = {5},
       .infer = infer_norm_gradients,
       .prepare = prepare_backward,
       .compiler_only = true},
  };
}

}  // namespace internal

Value layer_norm(Value x, Value scale, Value shift, double epsilon) {
  return internal::emit("layer_norm", {x, scale, shift}, {{"epsilon", epsilon}});
}

}  // namespace weft
