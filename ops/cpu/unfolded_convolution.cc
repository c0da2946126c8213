#include "weft/ops/cpu/unfolded_convolution.h"

#include "weft/ops/cpu/loops/gemm.h"
#include "weft/ops/cpu/tasks.h"
#include "weft/ops/cpu/window_shape.h"

namespace weft::internal {
namespace {

/// One group at a time, the windows are the rows of a matrix [cells of y, depth], and the weight is
/// [outputs, depth]. A thread's scratch space holds a block of those rows, and then a Gemm's.
class Unfolding {
 public:
  /// Makes all three channels-last.
  Unfolding(KernelRequest& request, Layout& x, Layout& weight, Layout& y)
      : groups(request.attributes->integer("groups")),
        channels(weight.shape[1]),
        outputs(weight.shape[0] / groups),
        depth(weight.shape.num_elements() / weight.shape[0]),
        batch(x.shape[0]),
        rows(y.shape.num_elements() / y.shape[1]),
        block_rows(std::clamp<int64_t>(8192 / depth, 4, 64) * kStripRows),
        threads(threads_for(1.0 * rows * depth * weight.shape[0])),
        axes_(window_axes(x.shape, weight.shape, *request.attributes, 3)) {
    for (Layout* layout : {&x, &weight, &y}) *layout = layout->channels_last();
    request.scratch_bytes = threads * scratch_floats() * int64_t{sizeof(float)};
  }

  int64_t block_floats() const { return (block_rows * depth + 15) / 16 * 16; }
  int64_t scratch_floats() const { return block_floats() + Gemm::kScratchFloats; }
  int64_t image_cells() const { return axes_[0].input * axes_[1].input * axes_[2].input; }
  /// Where a group's part of a cell starts, in x and in y.
  int64_t in_x(int64_t cell, int64_t group) const { return (cell * groups + group) * channels; }
  int64_t in_y(int64_t cell, int64_t group) const { return (cell * groups + group) * outputs; }

  /// Calls `visit(offset in x, offset in the block)` for the cells of these windows but the
  /// padding.
  template <typename Visit>
  void for_each_cell(int64_t group, int64_t first, int64_t count, const Visit& visit) const {
    const WindowShape::Axis deep = axes_[0];
    const WindowShape::Axis down = axes_[1];
    const WindowShape::Axis across = axes_[2];
    for (int64_t row = 0; row < count; ++row) {
      const int64_t line = (first + row) / across.output;
      const int64_t image = line / down.output / deep.output;
      const Reach planes(deep, line / down.output % deep.output);
      const Reach lines(down, line % down.output);
      const Reach cells(across, (first + row) % across.output);
      for (int64_t i = planes.begin; i < planes.end; ++i) {
        const int64_t plane = image * deep.input + planes.start + i * deep.dilation;
        for (int64_t j = lines.begin; j < lines.end; ++j) {
          const int64_t start =
              (plane * down.input + lines.start + j * down.dilation) * across.input + cells.start;
          const int64_t tap = (i * down.kernel + j) * across.kernel;
          for (int64_t k = cells.begin; k < cells.end; ++k)
            visit(in_x(start + k * across.dilation, group), row * depth + (tap + k) * channels);
        }
      }
    }
  }

  void gather(const float* x, int64_t group, int64_t first, int64_t count, float* block) const {
    std::fill_n(block, count * depth, 0.0F);
    for_each_cell(group, first, count,
                  [&](int64_t from, int64_t to) { std::copy_n(x + from, channels, block + to); });
  }

  int64_t groups;
  /// These two are of one group.
  int64_t channels;
  int64_t outputs;
  int64_t depth;
  int64_t batch;
  int64_t rows;
  int64_t block_rows;
  int64_t threads;

 private:
  std::vector<WindowShape::Axis> axes_;
};

}  // namespace

Kernel prepare_unfolded_forward(KernelRequest& request) {
  if (!request.epilogue.empty()) return {};
  const bool has_bias = request.inputs.size() > 2;
  if (has_bias) request.inputs[2] = request.inputs[2].as_row_major();
  const Unfolding u(request, request.inputs[0], request.inputs[1], request.results[0]);
  return {"weft:unfolded_gemm", [=](const KernelArguments& arguments) {
            const auto run_block = [&](int64_t task, float* block) {
              const int64_t group = task % u.groups;
              const int64_t first = task / u.groups * u.block_rows;
              const Gemm product{
                  .rows = std::min(u.block_rows, u.rows - first),
                  .depth = u.depth,
                  .columns = u.outputs,
                  .left = {block, u.depth},
                  .right = {arguments.input(1) + group * u.outputs * u.depth, 1, u.depth},
                  .result = arguments.result() + u.in_y(first, group),
                  .result_step = u.in_y(1, 0),
                  .finish = {.bias = has_bias ? arguments.input(2) + u.in_y(0, group) : nullptr}};
              u.gather(arguments.input(0), group, first, product.rows, block);
              product.run(block + u.block_floats());
            };
            share_tasks(((u.rows - 1) / u.block_rows + 1) * u.groups, u.threads, u.scratch_floats(),
                        arguments.scratch, run_block);
          }};
}

/// Windows overlap, so a task is one group of one image.
Kernel prepare_unfolded_backward_data(KernelRequest& request) {
  const Unfolding u(request, request.results[0], request.inputs[1], request.inputs[0]);
  return {"weft:unfolded_gemm", [=](const KernelArguments& arguments) {
            float* const x = arguments.result();
            std::fill_n(x, u.in_x(u.batch * u.image_cells(), 0), 0.0F);
            const auto run_image = [&](int64_t task, float* block) {
              const int64_t group = task % u.groups;
              const int64_t begin = task / u.groups * (u.rows / u.batch);
              const int64_t end = begin + u.rows / u.batch;
              for (int64_t first = begin; first < end; first += u.block_rows) {
                const Gemm product{
                    .rows = std::min(u.block_rows, end - first),
                    .depth = u.outputs,
                    .columns = u.depth,
                    .left = {arguments.input(0) + u.in_y(first, group), u.in_y(1, 0)},
                    .right = {arguments.input(1) + group * u.outputs * u.depth, u.depth},
                    .result = block,
                    .result_step = u.depth};
                product.run(block + u.block_floats());
                u.for_each_cell(group, first, product.rows, [&](int64_t to, int64_t from) {
                  for (int64_t i = 0; i < u.channels; ++i) x[to + i] += block[from + i];
                });
              }
            };
            share_tasks(u.batch * u.groups, u.threads, u.scratch_floats(), arguments.scratch,
                        run_image);
          }};
}

/// With fewer groups than threads, the rows are cut into parts that each have sums of their own.
Kernel prepare_unfolded_backward_weights(KernelRequest& request) {
  const Unfolding u(request, request.inputs[0], request.results[0], request.inputs[1]);
  const int64_t parts = (u.threads - 1) / u.groups + 1;
  const int64_t floats = request.results[0].shape.num_elements();
  request.scratch_bytes += (parts - 1) * floats * int64_t{sizeof(float)};
  return {
      "weft:unfolded_gemm", [=](const KernelArguments& arguments) {
        const auto sums_of = [&](int64_t part) {
          return part == 0 ? arguments.result()
                           : static_cast<float*>(arguments.scratch) +
                                 u.threads * u.scratch_floats() + (part - 1) * floats;
        };
        const auto run_part = [&](int64_t task, float* block) {
          const int64_t group = task % u.groups;
          const int64_t part = task / u.groups;
          const int64_t end = u.rows * (part + 1) / parts;
          float* const sums = sums_of(part) + group * u.outputs * u.depth;
          std::fill_n(sums, u.outputs * u.depth, 0.0F);
          for (int64_t first = u.rows * part / parts; first < end; first += u.block_rows) {
            const Gemm product{.rows = u.outputs,
                               .depth = std::min(u.block_rows, end - first),
                               .columns = u.depth,
                               .left = {arguments.input(1) + u.in_y(first, group), 1, u.in_y(1, 0)},
                               .right = {block, u.depth},
                               .result = sums,
                               .result_step = u.depth,
                               .accumulates = true};
            u.gather(arguments.input(0), group, first, product.depth, block);
            product.run(block + u.block_floats());
          }
        };
        share_tasks(parts * u.groups, u.threads, u.scratch_floats(), arguments.scratch, run_part);
        for (int64_t part = 1; part < parts; ++part) add_into(sums_of(0), sums_of(part), floats);
      }};
}

}  // namespace weft::internal
