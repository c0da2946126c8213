#include "weft/ops/internal/winograd.h"

#include <algorithm>

#include "weft/core/internal/thread_scope.h"
#include "weft/core/threads.h"
#include "weft/ops/internal/loops/winograd.h"
#include "weft/ops/internal/sliding.h"

namespace weft::internal {
namespace {

/// The transforms must be paid for by enough tiles and by half the multiplications, counting that a
/// direct kernel skips the padding. The transformed weights must stay in cache.
bool pays_off(const WinogradShape& shape) {
  const int64_t cells = shape.batch * std::min(shape.input.height * shape.input.width,
                                               shape.output.height * shape.output.width);
  const int64_t widest = std::max(shape.input.channels, shape.output.channels);
  return shape.input.channels % WinogradShape::kChannelStep == 0 &&
         shape.output.channels % WinogradShape::kChannelStep == 0 && widest <= 256 &&
         shape.tiles() >= std::max<int64_t>(widest, 48) &&
         2 * WinogradShape::kPlanes * shape.tiles() <= shape.kernel * shape.kernel * cells;
}

/// The convolution from `x` to `y`, or with `backward` the one that takes a gradient the other way,
/// if it suits the algorithm.
std::optional<WinogradShape> shape_for(const KernelRequest& request, const Shape& x,
                                       const Shape& weight, const Shape& y, bool backward = false) {
  const int64_t kernel = weight[-1];
  if (!request.allows_winograd || (kernel != 3 && kernel != 5) ||
      weight != Shape{y[1], x[1], kernel, kernel})
    return std::nullopt;
  const std::vector<SlidingAxis> axes = slide(to_sizes(x), {kernel}, *request.attributes);
  const auto is_plain = [](const SlidingAxis& axis) {
    return axis.stride == 1 && axis.dilation == 1;
  };
  WinogradShape shape{kernel,         x[0],          {x[1], x[2], x[3]}, {y[1], y[2], y[3]},
                      axes[0].before, axes[1].before};
  if (backward) {
    shape = {kernel,
             x[0],
             shape.output,
             shape.input,
             kernel - 1 - shape.pad_top,
             kernel - 1 - shape.pad_left};
  }
  return std::ranges::all_of(axes, is_plain) && pays_off(shape) ? std::optional(shape)
                                                                : std::nullopt;
}

/// Shares the tiles among threads. The scratch space starts with `weight_sets` sets of transformed
/// weights.
class Parts {
 public:
  Parts(KernelRequest& request, const WinogradShape& given, bool weights_per_part)
      : shape(given),
        loops(winograd_loops(shape.kernel)),
        count(std::min<int64_t>(active_threads(), shape.tiles() / WinogradShape::kBlockTiles + 1)),
        weight_floats_((weights_per_part ? count : 1) * shape.weight_floats()) {
    request.scratch_bytes =
        (weight_floats_ + count * shape.scratch_floats()) * int64_t{sizeof(float)};
  }

  /// Calls `body(index, part)`.
  template <typename Body>
  void for_each(float* scratch, const Body& body) const {
    parallel_for(count, 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        body(i, WinogradPart{shape.tiles() * i / count, shape.tiles() * (i + 1) / count,
                             scratch + weight_floats_ + i * shape.scratch_floats()});
      }
    });
  }

  WinogradShape shape;
  WinogradLoops loops;
  int64_t count;

 private:
  int64_t weight_floats_;
};

/// Which inputs of the kernel play the optional parts.
struct Extras {
  std::optional<size_t> bias;
  std::optional<size_t> residual;
  bool relu = false;
};

/// With `backward`, the weight is read flipped, and with its two channel axes swapped.
Kernel prepare_convolution(KernelRequest& request, const WinogradShape& shape, bool backward,
                           const Extras& extras) {
  Layout& weight = request.inputs[1];
  weight = Layout::ordered(weight.dtype, weight.shape,
                           backward ? AxisVector{2, 3, 0, 1} : AxisVector{2, 3, 1, 0});
  request.inputs[0] = request.inputs[0].channels_last();
  request.results[0] = request.results[0].channels_last();
  if (extras.bias) request.inputs[*extras.bias] = request.inputs[*extras.bias].as_row_major();
  if (extras.residual) request.inputs[*extras.residual] = request.results[0];

  return {"weft:winograd", [parts = Parts(request, shape, false), backward,
                            extras](const KernelArguments& arguments) {
            const auto optional = [&](std::optional<size_t> index) {
              return index ? arguments.input(*index) : nullptr;
            };
            auto* const scratch = static_cast<float*>(arguments.scratch);
            parts.loops.weights(parts.shape, arguments.input(1), backward, scratch);
            const WinogradOperands operands{arguments.input(0),    scratch,
                                            optional(extras.bias), optional(extras.residual),
                                            extras.relu,           arguments.result()};
            parts.for_each(scratch, [&](int64_t, const WinogradPart& part) {
              parts.loops.convolve(parts.shape, operands, part);
            });
          }};
}

}  // namespace

Kernel prepare_winograd_forward(KernelRequest& request) {
  const Shape& y = request.results[0].shape;
  const auto shape = shape_for(request, request.inputs[0].shape, request.inputs[1].shape, y);
  // oneDNN packs a constant weight once, whereas this transforms the weight at every run.
  if (!shape || request.constants[1] != nullptr) return {};
  Extras extras;
  if (request.own_inputs() > 2) extras.bias = 2;
  for (const PostOp& op : request.epilogue) {
    if (op.kind == PostOp::Kind::Add && !extras.residual && !extras.relu &&
        request.inputs[op.operand].shape == y) {
      extras.residual = op.operand;
    } else if (op.kind == PostOp::Kind::Relu) {
      extras.relu = true;
    } else {
      return {};
    }
  }
  return prepare_convolution(request, *shape, false, extras);
}

Kernel prepare_winograd_backward_data(KernelRequest& request) {
  const auto shape = shape_for(request, request.results[0].shape, request.inputs[1].shape,
                               request.inputs[0].shape, true);
  return shape ? prepare_convolution(request, *shape, true, {}) : Kernel{};
}

Kernel prepare_winograd_backward_weights(KernelRequest& request) {
  Layout& weight = request.results[0];
  const auto shape =
      shape_for(request, request.inputs[0].shape, weight.shape, request.inputs[1].shape);
  if (!shape) return {};
  weight = Layout::ordered(weight.dtype, weight.shape, {2, 3, 1, 0});
  for (const size_t i : {0, 1}) request.inputs[i] = request.inputs[i].channels_last();

  return {"weft:winograd",
          [parts = Parts(request, *shape, true)](const KernelArguments& arguments) {
            auto* const shares = static_cast<float*>(arguments.scratch);
            parts.for_each(shares, [&](int64_t index, const WinogradPart& part) {
              parts.loops.correlate(parts.shape, arguments.input(0), arguments.input(1), part,
                                    shares + index * parts.shape.weight_floats());
            });
            parts.loops.weight_gradient(parts.shape, shares, parts.count, arguments.result());
          }};
}

}  // namespace weft::internal
