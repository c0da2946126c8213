// oneDNN's softmax and its logarithm.
#include "weft/ops/onednn/glue.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {

Kernel onednn::prepare_softmax(KernelRequest& request) {
  const int64_t axis = request.attributes->integer("axis");
  Layout& result = request.results[0];
  result = result.with_innermost(axis);
  for (Layout& input : request.inputs) input = result;
  const int64_t columns = result.shape[axis];
  const MemoryDesc rows =
      desc_of(Layout::row_major(DType::F32, {result.shape.num_elements() / columns, columns}));
  const auto algorithm = request.attributes->integer("logarithmic") != 0
                             ? dnnl::algorithm::softmax_log
                             : dnnl::algorithm::softmax_accurate;
  const dnnl::softmax_forward::primitive_desc forward(engine(), dnnl::prop_kind::forward_training,
                                                      algorithm, rows, rows, 1,
                                                      primitive_attributes(), true);
  if (is_missing_or_slow(forward)) return {};
  if (request.inputs.size() == 1)
    return make_kernel(
        request, forward,
        {Binding::input(DNNL_ARG_SRC, 0, rows), Binding::result(DNNL_ARG_DST, 0, rows)});

  const dnnl::softmax_backward::primitive_desc backward(engine(), algorithm, rows, rows, rows, 1,
                                                        forward, primitive_attributes(), true);
  if (is_missing_or_slow(backward)) return {};
  return make_kernel(
      request, backward,
      {Binding::input(DNNL_ARG_DST, 0, rows), Binding::input(DNNL_ARG_DIFF_DST, 1, rows),
       Binding::result(DNNL_ARG_DIFF_SRC, 0, rows)});
}

}  // namespace weft::internal
