#include "weft/ops/cpu/window_kernels.h"

#include "weft/ops/cpu/finishing.h"
#include "weft/ops/cpu/loops/cells.h"
#include "weft/ops/cpu/loops/depthwise.h"
#include "weft/ops/cpu/packing.h"
#include "weft/ops/cpu/product.h"
#include "weft/ops/cpu/window_shape.h"

namespace weft::internal {
namespace {

bool suits_windows(const KernelRequest& request) {
  return request.inputs[0].shape.rank() <= 4 && request.inputs[0].bytes() > 0;
}

/// Also makes the input channels-last.
WindowShape arrange_windows(KernelRequest& request) {
  request.inputs[0] = request.inputs[0].channels_last();
  return window_shape(request.inputs[0].shape, request.inputs[1].shape, *request.attributes);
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
  const auto unpack = [=, gathered = weight.transposed(order).shape](const float* packed) {
    return columns_of_panels(packed, depth, columns)
        .reshape(gathered)
        .transpose(order.size() == 3 ? order : AxisVector{0, 3, 1, 2});
  };
  return own_packing(weight, "window panels", packed_floats(depth, columns), pack, unpack);
}

/// A convolution as a product whose left operand is made a block of rows at a time, by
/// `make_rows(arguments, first, count, rows)`.
template <typename MakeRows>
Kernel prepare_from_rows(KernelRequest& request, const char* name, const MakeRows& make_rows) {
  const int64_t pitch = request.write_cells();
  const std::optional<Finishing> finishing = Finishing::prepare(request, 1);
  if (!finishing) return {};
  Layout& weight = request.inputs[1];
  const int64_t columns = weight.shape[0];
  const int64_t rows = request.results[0].shape.num_elements() / columns;
  const int64_t depth = weight.shape.num_elements() / columns;
  const bool is_constant = request.constants[1] != nullptr;
  weight = is_constant ? as_window_panels(weight) : weight.channels_last();

  const int64_t threads = threads_for(1.0 * rows * depth * columns);
  const Grid grid(rows, depth, columns, threads, true);
  // Enough rows to pay for streaming the weight past them.
  const int64_t block_rows = std::min(rows, std::max<int64_t>(4096 / depth, 10) * kStripRows);
  const int64_t scratch_floats = (block_rows * depth + WindowShape::kSlack + 15) / 16 * 16;
  request.scratch_bytes =
      (threads * scratch_floats + (is_constant ? 0 : packed_floats(depth, columns))) *
      int64_t{sizeof(float)};
  return {name, [=](const KernelArguments& arguments) {
            float* const fresh_panels =
                static_cast<float*>(arguments.scratch) + threads * scratch_floats;
            if (!is_constant)
              pack_panels({arguments.input(1), 1, depth}, depth, columns, fresh_panels);
            const Gemm whole{.depth = depth,
                             .left = {nullptr, depth},
                             .panels = is_constant ? arguments.input(1) : fresh_panels,
                             .result = arguments.result(),
                             .result_step = pitch,
                             .finish = finishing->bind(arguments)};
            share_tasks(
                grid.size(), threads, scratch_floats, arguments.scratch,
                [&](int64_t task, float* made) {
                  const Grid::Block own = grid[task];
                  for (int64_t row = 0; row < own.rows && own.columns > 0; row += block_rows) {
                    Gemm part =
                        whole.part(own.first_row + row, std::min(block_rows, own.rows - row),
                                   own.first_column, own.columns);
                    make_rows(arguments, own.first_row + row, part.rows, made);
                    part.left.data = made;
                    if (grid.halves_rows() || row + block_rows < own.rows)
                      part.next_panels = part.panels;
                    part.run(nullptr);
                  }
                });
          }};
}

}  // namespace

Kernel prepare_gathered_convolution(KernelRequest& request) {
  // A weight that changes is packed at every run, which pays for a first layer's few channels.
  constexpr int64_t kMostChangingChannels = 4;
  if (!suits_windows(request) || request.attributes->integer("groups") != 1 ||
      (request.constants[1] == nullptr && request.inputs[0].shape[1] > kMostChangingChannels)) {
    return {};
  }
  return prepare_from_rows(
      request, "weft:gathered_gemm",
      [shape = arrange_windows(request)](const KernelArguments& arguments, int64_t first,
                                         int64_t count, float* windows) {
        gather_windows(shape, arguments.input(0), first, count, windows);
      });
}

Kernel prepare_rectified_convolution(KernelRequest& request) {
  for (const size_t i : {3, 4}) request.inputs[i] = request.inputs[i].as_row_major();
  return prepare_from_rows(
      request, "weft:rectified_gemm",
      [pitch = request.read_cells(), channels = request.inputs[0].shape[1]](
          const KernelArguments& arguments, int64_t first, int64_t count, float* rows) {
        rectify_cells({arguments.input(0) + first * pitch, pitch, count, channels},
                      arguments.input(3), arguments.input(4), rows);
      });
}

Kernel prepare_depthwise_convolution(KernelRequest& request) {
  Layout& weight = request.inputs[1];
  if (!suits_windows(request) || weight.shape[1] != 1 ||
      weight.shape[0] != request.inputs[0].shape[1])
    return {};
  const WindowShape shape = arrange_windows(request);
  request.results[0] = request.results[0].channels_last();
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
