#include "weft/ops/select.h"

#include <cstdlib>
#include <string>
#include <utility>

#include "weft/ops/cpu/attention_kernels.h"
#include "weft/ops/cpu/copy.h"
#include "weft/ops/cpu/integer/kernels.h"
#include "weft/ops/cpu/loops/finite.h"
#include "weft/ops/cpu/loops/integer/arithmetic.h"
#include "weft/ops/cpu/loops/plain_product.h"
#include "weft/ops/cpu/packing.h"
#include "weft/ops/cpu/product.h"
#include "weft/ops/cpu/unfolded_convolution.h"
#include "weft/ops/cpu/window_gradients.h"
#include "weft/ops/cpu/window_kernels.h"
#include "weft/ops/cpu/winograd.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

using Prepare = Kernel (*)(KernelRequest&);

/// The kernel of the first that does not decline.
Kernel first_of(std::initializer_list<Prepare> candidates, KernelRequest& request) {
  for (const Prepare prepare : candidates) {
    if (Kernel kernel = prepare(request); kernel.run) return kernel;
  }
  return {};
}

Kernel own_or(std::initializer_list<Prepare> own, std::initializer_list<Prepare> others,
              KernelRequest& request) {
  Kernel kernel = prefers_own(request.kernels) ? first_of(own, request) : Kernel{};
  return kernel.run ? kernel : first_of(others, request);
}

/// oneDNN's softmax gives zeros beside a NaN, so `own` takes the inputs that are not all finite.
Kernel guarded_softmax(KernelRequest& request, const PrepareKernel& own) {
  const Kernel fallback = own(request);
  Kernel kernel = onednn::prepare_softmax(request);
  if (!kernel.run) return kernel;
  kernel.run = [fast = kernel.run, safe = fallback.run,
                count = request.inputs[0].shape.num_elements()](const KernelArguments& arguments) {
    (all_finite(arguments.input(0), count) ? fast : safe)(arguments);
  };
  return kernel;
}

Kernel prepare_primitive(Work work, KernelRequest& request, const PrepareKernel& own) {
  switch (work) {
    case Work::Add:
      return onednn::prepare_add(request);
    case Work::Subtract:
      return onednn::prepare_subtract(request);
    case Work::Multiply:
      return onednn::prepare_multiply(request);
    case Work::BatchNorm:
      return onednn::prepare_batch_norm(request);
    case Work::BatchNormBackward:
      return onednn::prepare_batch_norm_backward(request);
    case Work::LayerNorm:
      return onednn::prepare_layer_norm(request);
    case Work::LayerNormBackward:
      return onednn::prepare_layer_norm_backward(request);
    case Work::Pool:
      return onednn::prepare_pool(request);
    case Work::PoolBackward:
      return onednn::prepare_pool_backward(request);
    case Work::Softmax:
      return guarded_softmax(request, own);
  }
  return {};
}

Kernels usual_kernels() {
  const char* const setting = std::getenv("WEFT_KERNELS");
  const std::string name = setting == nullptr || *setting == '\0' ? "auto" : setting;
  if (name == "own") return Kernels::Own;
  if (name == "onednn") return Kernels::OneDnn;
  if (name != "auto")
    throw InvalidArgument("WEFT_KERNELS is auto, onednn or own, not '", name, "'");
  // docs/performance.md has the measurements.
  const std::string set = instruction_set();
  return set.starts_with("AVX2") || set.starts_with("AVX-512") ? Kernels::Own : Kernels::OneDnn;
}

Kernel prepare_plain_matmul(KernelRequest& request, bool transposes_right) {
  if (!request.epilogue.empty()) return {};
  request.require_row_major();
  Layout& right = request.inputs[1];
  PlainProduct product{right.dtype, request.inputs[0].shape, right.shape, request.results[0].shape};
  if (transposes_right) {
    product.right = right.shape.with_size(-1, right.shape[-2]).with_size(-2, right.shape[-1]);
    right = right.with_innermost(-2);
  }
  return {"weft:matmul", [product](const KernelArguments& arguments) {
            product.run(arguments.inputs[0], arguments.inputs[1], arguments.results[0]);
          }};
}

Tensor multiply_in(DType dtype, const Tensor& left, const Tensor& right, const Shape& shape) {
  Tensor result = Tensor::uninitialized(dtype, shape);
  const PlainProduct product{dtype, left.shape(), right.shape(), shape};
  product.run(left.cast(dtype).contiguous().data(), right.cast(dtype).contiguous().data(),
              result.mutable_data());
  return result;
}

Kernel select_integer(KernelRequest& request, Prepare primitive, Prepare own) {
  const Attributes& attributes = *request.attributes;
  // Without VNNI, oneDNN sums pairs of products in 16 bits, and saturates in silence. Its i32
  // results pass through f32, and it has no fast kernel for the other two.
  const bool is_right = choose_arithmetic(is_set(attributes, "is_narrow")) != Arithmetic::Wide &&
                        request.results[0].dtype != DType::I32 &&
                        !is_set(attributes, "has_zeros") &&
                        request.inputs[kInput].dtype == DType::U8;
  // Only oneDNN uses AMX, which repays its set-up on whole tiles.
  static const bool has_amx = instruction_set().ends_with("AMX");
  const Shape& weight = request.inputs[kWeight].shape;
  const bool suits_amx = has_amx && request.kernels == Kernels::Auto && weight[1] >= 32 &&
                         request.results[0].shape.num_elements() >= 16 * weight[0];
  if (is_right && (suits_amx || !prefers_own(request.kernels))) {
    KernelRequest trial = request;
    if (Kernel kernel = primitive(trial); kernel.run) {
      request = std::move(trial);
      return kernel;
    }
  }
  return own(request);
}

}  // namespace

bool prefers_own(Kernels kernels) {
  static const Kernels kUsual = usual_kernels();
  return (kernels == Kernels::Auto ? kUsual : kernels) == Kernels::Own;
}

Kernel select_convolution(KernelRequest& request) {
  return own_or({prepare_pointwise_forward, prepare_winograd_forward, prepare_depthwise_convolution,
                 prepare_gathered_convolution},
                {onednn::prepare_convolution, prepare_unfolded_forward}, request);
}

Kernel select_convolution_backward_data(KernelRequest& request) {
  return own_or({prepare_pointwise_backward_data, prepare_winograd_backward_data,
                 prepare_scattered_backward_data},
                {onednn::prepare_convolution_backward_data, prepare_unfolded_backward_data},
                request);
}

Kernel select_convolution_backward_weights(KernelRequest& request) {
  return own_or({prepare_pointwise_backward_weights, prepare_winograd_backward_weights,
                 prepare_gathered_backward_weights},
                {onednn::prepare_convolution_backward_weights, prepare_unfolded_backward_weights},
                request);
}

Kernel select_integer_product(KernelRequest& request) {
  return select_integer(request, onednn::prepare_integer_product, prepare_own_integer_product);
}

Kernel select_integer_convolution(KernelRequest& request) {
  return select_integer(request, onednn::prepare_integer_convolution,
                        prepare_own_integer_convolution);
}

Kernel select_attention(KernelRequest& request) {
  return prefers_own(request.kernels) ? prepare_attention(request) : Kernel{};
}

Kernel select_attention_backward(KernelRequest& request) {
  return prefers_own(request.kernels) ? prepare_attention_backward(request) : Kernel{};
}

PrepareKernel selecting(Work work, PrepareKernel own) {
  return [work, own = std::move(own)](KernelRequest& request) {
    if (prefers_own(request.kernels)) return own(request);
    // Without a kernel for an epilogue, its ops run one by one.
    if (!request.epilogue.empty()) return Kernel{};
    KernelRequest trial = request;
    Kernel primitive = prepare_primitive(work, trial, own);
    if (!primitive.run) return own(request);
    request = std::move(trial);
    return primitive;
  };
}

Kernel select_matmul(KernelRequest& request, bool transposes_right) {
  // oneDNN would leave the result of an empty sum unwritten.
  if (request.inputs[0].shape[-1] == 0) return {};
  if (request.inputs[0].dtype != DType::F32) return prepare_plain_matmul(request, transposes_right);
  return prefers_own(request.kernels) ? prepare_own_matmul(request, transposes_right)
                                      : onednn::prepare_matmul(request, transposes_right);
}

bool fits_either_kernel(std::span<const PostOp::Kind> kinds) {
  return onednn::fits_post_ops(kinds);
}

Kernel prepare_reorder(KernelRequest& request) {
  const Layout& from = request.inputs[0];
  const Layout& to = request.results[0];
  if (from.packing || to.packing)
    return first_of({prepare_own_packing, onednn::prepare_packing}, request);
  return {"weft:copy", [copy = StridedCopy(from, to)](const KernelArguments& arguments) {
            copy.run(arguments.inputs[0], arguments.results[0]);
          }};
}

Tensor multiply_now(const Tensor& left, const Tensor& right, const Shape& shape) {
  if (left.num_elements() == 0 || right.num_elements() == 0)
    return Tensor::zeros(left.dtype(), shape);
  if (left.dtype() == DType::F64) return multiply_in(DType::F64, left, right, shape);
  // These narrow to the bits that any other integer would have.
  if (!is_floating(left.dtype())) return multiply_in(DType::I64, left, right, shape);
  return onednn::multiply(left.cast(DType::F32), right.cast(DType::F32), shape);
}

}  // namespace weft::internal
