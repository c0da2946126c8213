// oneDNN's batch norm and layer norm. Their families list their inputs and results.
#include "weft/ops/onednn/glue.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

const auto kAffine = dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;

MemoryDesc vector_desc(int64_t size) { return desc_of(Layout::row_major(DType::F32, {size})); }

/// Both norms see a matrix. The statistics are of its columns in one, and of its rows in the other.
struct NormShape {
  NormShape(KernelRequest& request, bool is_batch_norm)
      : epsilon(static_cast<float>(request.attributes->real("epsilon"))) {
    const Shape shape = request.inputs[0].shape;
    const int64_t columns = shape[is_batch_norm ? 1 : -1];
    const int64_t rows = shape.num_elements() / columns;
    for (Layout& input : request.inputs)
      input =
          is_batch_norm && input.shape.rank() > 1 ? input.channels_last() : input.as_row_major();
    request.results[0] = request.inputs[0];
    // Its fast batch norms want spatial axes.
    data = is_batch_norm
               ? MemoryDesc({1, columns, rows, 1}, DataType::f32, dnnl::memory::format_tag::nhwc)
               : desc_of(Layout::row_major(DType::F32, {rows, columns}));
    weights = vector_desc(columns);
    statistics = vector_desc(is_batch_norm ? columns : rows);
  }

  dnnl::batch_normalization_forward::primitive_desc batch_norm(
      dnnl::normalization_flags flags) const {
    return {engine(),
            dnnl::prop_kind::forward_training,
            data,
            data,
            epsilon,
            flags,
            primitive_attributes(),
            true};
  }
  dnnl::layer_normalization_forward::primitive_desc layer_norm() const {
    return {engine(),   dnnl::prop_kind::forward_training,
            data,       data,
            statistics, epsilon,
            kAffine,    primitive_attributes(),
            true};
  }

  Kernel forward(KernelRequest& request, const dnnl::primitive_desc_base& descriptor) const {
    if (is_missing_or_slow(descriptor)) return {};
    const bool measures = request.results.size() > 1;
    const size_t mean = measures ? 1 : 3;
    return make_kernel(request, descriptor,
                       {Binding::input(DNNL_ARG_SRC, 0, data),
                        Binding::input(DNNL_ARG_SCALE, 1, weights),
                        Binding::input(DNNL_ARG_SHIFT, 2, weights),
                        Binding::result(DNNL_ARG_DST, 0, data),
                        {DNNL_ARG_MEAN, measures, mean, statistics},
                        {DNNL_ARG_VARIANCE, measures, mean + 1, statistics}});
  }

  Kernel backward(KernelRequest& request, const dnnl::primitive_desc_base& descriptor) const {
    if (is_missing_or_slow(descriptor)) return {};
    std::vector<Binding> bindings = {Binding::input(DNNL_ARG_SRC, 0, data),
                                     Binding::input(DNNL_ARG_SCALE, 1, weights),
                                     Binding::input(DNNL_ARG_MEAN, 2, statistics),
                                     Binding::input(DNNL_ARG_VARIANCE, 3, statistics),
                                     Binding::input(DNNL_ARG_DIFF_DST, 4, data),
                                     Binding::result(DNNL_ARG_DIFF_SRC, 0, data),
                                     Binding::result(DNNL_ARG_DIFF_SCALE, 1, weights),
                                     Binding::result(DNNL_ARG_DIFF_SHIFT, 2, weights)};
    // Neither reads the shift, but a layer norm asks for it, and version 3.7's batch norm refuses
    // it.
    if (descriptor.get_kind() == dnnl::primitive::kind::layer_normalization)
      bindings.push_back(Binding::input(DNNL_ARG_SHIFT, 1, weights));
    return make_kernel(request, descriptor, std::move(bindings));
  }

  float epsilon;
  MemoryDesc data;
  MemoryDesc weights;
  MemoryDesc statistics;
};

}  // namespace

Kernel onednn::prepare_batch_norm(KernelRequest& request) {
  const NormShape shape(request, true);
  const bool measures = request.results.size() > 1;
  return shape.forward(
      request,
      shape.batch_norm(measures ? kAffine : kAffine | dnnl::normalization_flags::use_global_stats));
}

Kernel onednn::prepare_batch_norm_backward(KernelRequest& request) {
  if (request.inputs.size() > 5) return {};  // It also takes the gradient through a ReLU.
  const NormShape shape(request, true);
  const auto forward = shape.batch_norm(kAffine);
  if (!forward) return {};
  return shape.backward(request,
                        dnnl::batch_normalization_backward::primitive_desc(
                            engine(), dnnl::prop_kind::backward, shape.data, shape.data, shape.data,
                            shape.epsilon, kAffine, forward, primitive_attributes(), true));
}

Kernel onednn::prepare_layer_norm(KernelRequest& request) {
  const NormShape shape(request, false);
  return shape.forward(request, shape.layer_norm());
}

Kernel onednn::prepare_layer_norm_backward(KernelRequest& request) {
  const NormShape shape(request, false);
  const auto forward = shape.layer_norm();
  if (!forward) return {};
  return shape.backward(request, dnnl::layer_normalization_backward::primitive_desc(
                                     engine(), dnnl::prop_kind::backward, shape.data, shape.data,
                                     shape.data, shape.statistics, shape.epsilon, kAffine, forward,
                                     primitive_attributes(), true));
}

}  // namespace weft::internal
