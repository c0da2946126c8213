// oneDNN's average pooling. Its maximum drops NaN, so that is never used.
#include <optional>

#include "weft/ops/ir/sliding.h"
#include "weft/ops/onednn/glue.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

struct Averaging {
  /// Nothing for a maximum, or for a window that ceil mode lets past the padding: oneDNN would
  /// count its cells wrongly.
  static std::optional<Averaging> of(KernelRequest& request, const Shape& y) {
    const Attributes& attributes = *request.attributes;
    if (!attributes.contains("count_padding")) return std::nullopt;
    const Layout x = request.inputs[0].channels_last();
    Averaging found = {attributes.integer("count_padding") != 0
                           ? dnnl::algorithm::pooling_avg_include_padding
                           : dnnl::algorithm::pooling_avg_exclude_padding,
                       desc_of(x), desc_of(Layout::row_major(DType::F32, y).channels_last())};
    for (const SlidingAxis& axis :
         slide(to_sizes(x.shape), attributes.integers("kernel"), attributes)) {
      const int64_t reach = (axis.output.number() - 1) * axis.stride + axis.span();
      if (reach > axis.before + axis.input.number() + axis.after) return std::nullopt;
      found.strides.push_back(axis.stride);
      found.kernel.push_back(axis.kernel);
      found.gaps.push_back(axis.dilation - 1);
      found.before.push_back(axis.before);
      found.after.push_back(axis.after);
    }
    for (Layout& input : request.inputs) input = input.channels_last();
    request.results[0] = request.results[0].channels_last();
    return found;
  }

  dnnl::pooling_forward::primitive_desc forward(dnnl::prop_kind kind) const {
    return {engine(),
            kind,
            algorithm,
            source,
            destination,
            strides,
            kernel,
            gaps,
            before,
            after,
            primitive_attributes(),
            true};
  }

  dnnl::algorithm algorithm;
  MemoryDesc source;
  MemoryDesc destination;
  Dims strides;
  Dims kernel;
  Dims gaps;
  Dims before;
  Dims after;
};

}  // namespace

Kernel onednn::prepare_pool(KernelRequest& request) {
  const std::optional<Averaging> pool = Averaging::of(request, request.results[0].shape);
  if (!pool) return {};
  const auto descriptor = pool->forward(dnnl::prop_kind::forward_inference);
  if (is_missing_or_slow(descriptor)) return {};
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_SRC, 0, pool->source),
                      Binding::result(DNNL_ARG_DST, 0, pool->destination)});
}

Kernel onednn::prepare_pool_backward(KernelRequest& request) {
  const std::optional<Averaging> pool = Averaging::of(request, request.inputs[1].shape);
  const auto forward = pool ? pool->forward(dnnl::prop_kind::forward_training)
                            : dnnl::pooling_forward::primitive_desc();
  if (!pool || !forward) return {};
  const dnnl::pooling_backward::primitive_desc descriptor(
      engine(), pool->algorithm, pool->source, pool->destination, pool->strides, pool->kernel,
      pool->gaps, pool->before, pool->after, forward, primitive_attributes(), true);
  if (is_missing_or_slow(descriptor)) return {};
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_DIFF_DST, 2, pool->destination),
                      Binding::result(DNNL_ARG_DIFF_SRC, 0, pool->source)});
}

}  // namespace weft::internal
