// oneDNN's three passes of a convolution, in f32.
#include "weft/ops/onednn/convolution_geometry.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

/// Asks for `weight` in the arrangement that the primitive chose.
MemoryDesc pack(Layout& weight, const dnnl::primitive_desc_base& descriptor, dnnl::query query) {
  const MemoryDesc desc = descriptor.query_md(query, 0);
  weight = layout_of(desc, weight.shape);
  return desc;
}

}  // namespace

Kernel onednn::prepare_convolution(KernelRequest& request) {
  Layout& weight = request.inputs[1];
  Layout& y = request.results[0];
  const ConvolutionGeometry geometry(request.inputs[0], weight.shape, y, *request.attributes);
  const std::optional<Epilogue> epilogue = prepare_epilogue(request, 1, y.shape);
  if (!epilogue) return {};
  std::vector<Binding> bindings = epilogue->bindings;
  MemoryDesc bias;
  if (request.own_inputs() > 2) {
    bias = desc_of(request.inputs[2] = request.inputs[2].as_row_major());
    bindings.push_back(Binding::input(DNNL_ARG_BIAS, 2, bias));
  }
  const auto descriptor =
      geometry.forward(dnnl::prop_kind::forward_inference, bias, epilogue->attributes);
  if (is_missing_or_slow(descriptor)) return {};
  const MemoryDesc weights = pack(weight, descriptor, dnnl::query::weights_md);
  bindings.push_back(Binding::input(DNNL_ARG_SRC, 0, geometry.source));
  bindings.push_back(Binding::input(DNNL_ARG_WEIGHTS, 1, weights));
  bindings.push_back(Binding::result(DNNL_ARG_DST, 0, geometry.destination));
  return make_kernel(request, descriptor, std::move(bindings));
}

Kernel onednn::prepare_convolution_backward_data(KernelRequest& request) {
  Layout& weight = request.inputs[1];
  const ConvolutionGeometry geometry(request.results[0], weight.shape, request.inputs[0],
                                     *request.attributes);
  const auto descriptor = geometry.backward_data();
  if (is_missing_or_slow(descriptor)) return {};
  const MemoryDesc weights = pack(weight, descriptor, dnnl::query::weights_md);
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_DIFF_DST, 0, geometry.destination),
                      Binding::input(DNNL_ARG_WEIGHTS, 1, weights),
                      Binding::result(DNNL_ARG_DIFF_SRC, 0, geometry.source)});
}

Kernel onednn::prepare_convolution_backward_weights(KernelRequest& request) {
  Layout& weight = request.results[0];
  const ConvolutionGeometry geometry(request.inputs[0], weight.shape, request.inputs[1],
                                     *request.attributes);
  const auto descriptor = geometry.backward_weights();
  if (is_missing_or_slow(descriptor)) return {};
  const MemoryDesc weights = pack(weight, descriptor, dnnl::query::diff_weights_md);
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_SRC, 0, geometry.source),
                      Binding::input(DNNL_ARG_DIFF_DST, 1, geometry.destination),
                      Binding::result(DNNL_ARG_DIFF_WEIGHTS, 0, weights)});
}

}  // namespace weft::internal
