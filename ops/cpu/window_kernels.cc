#include "weft/ops/cpu/window_kernels.h"

#include "weft/ops/cpu/finishing.h"
#include "weft/ops/cpu/loops/depthwise.h"
#include "weft/ops/cpu/packing.h"
#include "weft/ops/cpu/product.h"
#include "weft/ops/ir/sliding.h"

namespace weft::internal {
namespace {

bool suits_windows(const KernelRequest& request) {
  return request.allows_own_products && request.inputs[0].shape.rank() <= 4 &&
         request.inputs[0].bytes() > 0;
}

/// Also makes both images channels-last. A sequence is an image of one row.
WindowShape arrange_images(KernelRequest& request) {
  const Shape& x = (request.inputs[0] = request.inputs[0].channels_last()).shape;
  request.results[0] = request.results[0].channels_last();
  const Shape& weight = request.inputs[1].shape;
  std::vector<SlidingAxis> axes =
      slide(to_sizes(x), {weight.begin() + 2, weight.end()}, *request.attributes);
  axes.insert(axes.begin(), 2 - axes.size(), SlidingAxis{});
  const auto plain = [](const SlidingAxis& axis) {
    return WindowShape::Axis{axis.input.number(), axis.output.number(), axis.kernel,
                             axis.stride,         axis.dilation,        axis.before};
  };
  return {x[1], plain(axes[0]), plain(axes[1])};
}

/// A constant weight as panels whose rows follow a gathered window, with the channels last. It is
/// transposed a panel at a time, so that no copy of the whole is made.
Layout as_window_panels(const Layout& weight) {
  const int64_t columns = weight.shape[0];
  const int64_t depth = weight.shape.num_elements() / columns;
  const AxisVector order = weight.shape.rank() == 3 ? AxisVector{0, 2, 1} : AxisVector{0, 2, 3, 1};
  const auto pack = [=](const Tensor& plain, float* packed) {
    const int64_t width = panel_width();
    parallel_for((columns - 1) / width + 1, 1, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * width; first < end * width; first += width) {
        const int64_t count = std::min(width, columns - first);
        const Tensor rows = plain.rows(first, first + count).transpose(order).contiguous();
        pack_panels({rows.values<float>().data(), 1, depth}, depth, count, packed + first * depth);
      }
    });
  };
  return own_packing(weight, "window panels", packed_floats(depth, columns), pack);
}

}  // namespace

Kernel prepare_gathered_convolution(KernelRequest& request) {
  if (!suits_windows(request) || request.constants[1] == nullptr ||
      request.attributes->integer("groups") != 1)
    return {};
  const WindowShape shape = arrange_images(request);
  const std::optional<Finishing> finishing = Finishing::prepare(request, 1);
  if (!finishing) return {};
  const int64_t columns = request.results[0].shape[1];
  const int64_t rows = request.results[0].shape.num_elements() / columns;
  const int64_t depth = shape.window_floats();
  request.inputs[1] = as_window_panels(request.inputs[1]);

  const int64_t threads = threads_for(1.0 * rows * depth * columns);
  const Grid grid(rows, depth, columns, threads, true);
  // Enough rows to pay for streaming the weight past them.
  const int64_t block_rows = std::min(rows, std::max<int64_t>(4096 / depth, 10) * kStripRows);
  const int64_t scratch_floats = (block_rows * depth + WindowShape::kSlack + 15) / 16 * 16;
  request.scratch_bytes = threads * scratch_floats * int64_t{sizeof(float)};
  return {
      "weft:gathered_gemm", [=](const KernelArguments& arguments) {
        const Gemm whole{.depth = depth,
                         .left = {nullptr, depth},
                         .panels = arguments.input(1),
                         .result = arguments.result(),
                         .result_step = columns,
                         .finish = finishing->bind(arguments)};
        share_tasks(
            grid.size(), threads, scratch_floats, arguments.scratch,
            [&](int64_t task, float* windows) {
              const Grid::Block own = grid[task];
              for (int64_t row = 0; row < own.rows && own.columns > 0; row += block_rows) {
                Gemm part = whole.part(own.first_row + row, std::min(block_rows, own.rows - row),
                                       own.first_column, own.columns);
                gather_windows(shape, arguments.input(0), own.first_row + row, part.rows, windows);
                part.left.data = windows;
                if (grid.halves_rows() || row + block_rows < own.rows)
                  part.next_panels = part.panels;
                part.run(nullptr);
              }
            });
      }};
}

Kernel prepare_depthwise_convolution(KernelRequest& request) {
  Layout& weight = request.inputs[1];
  if (!suits_windows(request) || weight.shape[1] != 1 ||
      weight.shape[0] != request.inputs[0].shape[1])
    return {};
  const WindowShape shape = arrange_images(request);
  const std::optional<Finishing> finishing = Finishing::prepare(request, 1);
  if (!finishing) return {};
  weight = weight.with_innermost(0);
  const int64_t lines = request.results[0].shape[0] * shape.down.output;
  const int64_t grain = 1 + 32768 / (shape.across.output * shape.window_floats());
  return {"weft:depthwise", [=](const KernelArguments& arguments) {
            const DepthwiseOperands operands{arguments.input(0), arguments.input(1),
                                             arguments.result(), finishing->bind(arguments)};
            parallel_for(lines, grain, [&](int64_t begin, int64_t end) {
              convolve_depthwise(shape, operands, begin, end);
            });
          }};
}

}  // namespace weft::internal
