#include "weft/ops/cpu/winograd.h"

#include <algorithm>

#include "weft/core/system/thread_scope.h"
#include "weft/core/system/threads.h"
#include "weft/ops/cpu/finishing.h"
#include "weft/ops/cpu/loops/winograd.h"
#include "weft/ops/cpu/packing.h"
#include "weft/ops/ir/sliding.h"

namespace weft::internal {
namespace {

/// The transforms must be paid for by enough tiles and by half the multiplications, counting that a
/// direct kernel skips the padding. The transformed weights must stay in cache, and be transformed
/// at every run unless they are constant.
bool pays_off(const WinogradShape& shape, bool has_constant_weight) {
  const int64_t cells = shape.batch * std::min(shape.input.height * shape.input.width,
                                               shape.output.height * shape.output.width);
  const int64_t widest = std::max(shape.input.channels, shape.output.channels);
  return shape.input.channels % WinogradShape::kChannelStep == 0 &&
         shape.output.channels % WinogradShape::kChannelStep == 0 && widest <= 256 &&
         shape.tiles() >= std::max<int64_t>(widest, 48) / (has_constant_weight ? 4 : 1) &&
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
  return std::ranges::all_of(axes, is_plain) && pays_off(shape, request.constants[1] != nullptr)
             ? std::optional(shape)
             : std::nullopt;
}

/// Shares the tiles among threads. The scratch space starts with some sets of transformed
/// weights.
class Parts {
 public:
  enum class Sets : uint8_t { None, One, PerPart };

  Parts(KernelRequest& request, const WinogradShape& given, Sets sets)
      : shape(given),
        loops(winograd_loops(shape.kernel)),
        count(std::min<int64_t>(active_threads(), shape.tiles() / kStripRows)),
        weight_floats_((sets == Sets::PerPart ? count
                        : sets == Sets::One   ? 1
                                              : 0) *
                       shape.weight_floats()) {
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

/// Products narrower than a panel are too small to repay a Gemm's setting up.
bool fills_panels(const WinogradShape& shape) { return shape.output.channels >= panel_width(); }

int64_t all_plane_floats(const WinogradShape& shape) {
  if (!fills_panels(shape)) return shape.weight_floats();
  return WinogradShape::kPlanes * packed_floats(shape.input.channels, shape.output.channels);
}

/// A few output channels go at a time, to stay in cache.
void transform_into_panels(const WinogradShape& shape, const Tensor& weight, float* packed) {
  const int64_t in = shape.input.channels;
  const int64_t plane_floats = packed_floats(in, shape.output.channels);
  const int64_t width = std::max(panel_width(), WinogradShape::kChannelStep);
  parallel_for((shape.output.channels - 1) / width + 1, 1, [&](int64_t begin, int64_t end) {
    Tensor planes = Tensor::uninitialized(
        DType::F32, {WinogradShape::kPlanes, in * width + WinogradShape::kChannelStep});
    float* const data = planes.mutable_values<float>().data();
    for (int64_t first = begin * width; first < std::min(end * width, shape.output.channels);
         first += width) {
      WinogradShape part = shape;
      const int64_t count = part.output.channels = std::min(width, shape.output.channels - first);
      const Tensor cells = weight.rows(first, first + count).transpose({2, 3, 1, 0}).contiguous();
      winograd_loops(shape.kernel).weights(part, cells.values<float>().data(), false, data);
      for (int64_t plane = 0; plane < WinogradShape::kPlanes; ++plane) {
        pack_panels({data + plane * part.weight_plane_floats(), count}, in, count,
                    packed + plane * plane_floats + first * in);
      }
    }
  });
}

/// A constant weight, transformed once. After the planes come the plain weights, and a number that
/// is 1 if all tiles must use those.
Layout as_planes(const Layout& weight, const WinogradShape& shape) {
  const auto plain_part =
      [=, cells = Layout::ordered(DType::F32, weight.shape, {2, 3, 1, 0})](const float* packed) {
        return Tensor::view(DType::F32, cells.shape, cells.strides,
                            const_cast<float*>(packed) + all_plane_floats(shape));
      };
  const auto pack = [=](const Tensor& plain, float* packed) {
    const WinogradLoops loops = winograd_loops(shape.kernel);
    float* const cells = packed + all_plane_floats(shape);
    plain_part(packed).copy_from(plain);
    cells[plain.num_elements()] = loops.has_positive_channel(shape, cells) ? 1 : 0;
    if (fills_panels(shape)) return transform_into_panels(shape, plain, packed);
    loops.weights(shape, cells, false, packed);
  };
  return own_packing(weight, "winograd", all_plane_floats(shape) + weight.shape.num_elements() + 1,
                     pack, plain_part);
}

/// With `backward`, the weight is read flipped, and with its two channel axes swapped.
Kernel prepare_convolution(KernelRequest& request, WinogradShape shape, bool backward) {
  shape.output.pitch = request.write_cells();
  const std::optional<Finishing> finishing =
      backward ? Finishing() : Finishing::prepare(request, 1);
  if (!finishing) return {};
  shape.input.pitch = request.read_cells();
  Layout& weight = request.inputs[1];
  const bool is_packed = !backward && request.constants[1] != nullptr;
  weight = is_packed ? as_planes(weight, shape)
                     : Layout::ordered(weight.dtype, weight.shape,
                                       backward ? AxisVector{2, 3, 0, 1} : AxisVector{2, 3, 1, 0});

  return {"weft:winograd",
          [parts = Parts(request, shape, is_packed ? Parts::Sets::None : Parts::Sets::One),
           backward, is_packed, finishing,
           count = weight.shape.num_elements()](const KernelArguments& arguments) {
            auto* const scratch = static_cast<float*>(arguments.scratch);
            if (!is_packed) parts.loops.weights(parts.shape, arguments.input(1), backward, scratch);
            WinogradOperands operands{arguments.input(0), is_packed ? arguments.input(1) : scratch,
                                      is_packed && fills_panels(parts.shape),
                                      finishing->bind(arguments), arguments.result()};
            if (!backward) {
              const float* const plain =
                  arguments.input(1) + (is_packed ? all_plane_floats(parts.shape) : 0);
              operands.plain_weights = plain;
              operands.is_all_direct = is_packed
                                           ? plain[count] != 0
                                           : parts.loops.has_positive_channel(parts.shape, plain);
            }
            parts.for_each(scratch, [&](int64_t, const WinogradPart& part) {
              parts.loops.convolve(parts.shape, operands, part);
            });
          }};
}

}  // namespace

Kernel prepare_winograd_forward(KernelRequest& request) {
  const auto shape = shape_for(request, request.inputs[0].shape, request.inputs[1].shape,
                               request.results[0].shape);
  return shape ? prepare_convolution(request, *shape, false) : Kernel{};
}

Kernel prepare_winograd_backward_data(KernelRequest& request) {
  const auto shape = shape_for(request, request.results[0].shape, request.inputs[1].shape,
                               request.inputs[0].shape, true);
  return shape ? prepare_convolution(request, *shape, true) : Kernel{};
}

Kernel prepare_winograd_backward_weights(KernelRequest& request) {
  Layout& weight = request.results[0];
  const auto shape =
      shape_for(request, request.inputs[0].shape, weight.shape, request.inputs[1].shape);
  if (!shape) return {};
  weight = Layout::ordered(weight.dtype, weight.shape, {2, 3, 1, 0});
  for (const size_t i : {0, 1}) request.inputs[i] = request.inputs[i].channels_last();

  return {"weft:winograd",
          [parts = Parts(request, *shape, Parts::Sets::PerPart)](const KernelArguments& arguments) {
            auto* const shares = static_cast<float*>(arguments.scratch);
            parts.for_each(shares, [&](int64_t index, const WinogradPart& part) {
              parts.loops.correlate(parts.shape, arguments.input(0), arguments.input(1), part,
                                    shares + index * parts.shape.weight_floats());
            });
            parts.loops.weight_gradient(parts.shape, shares, parts.count, arguments.result());
          }};
}

}  // namespace weft::internal
