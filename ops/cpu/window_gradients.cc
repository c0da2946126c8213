#include "weft/ops/cpu/window_gradients.h"

#include "weft/ops/cpu/loops/gemm.h"
#include "weft/ops/cpu/tasks.h"
#include "weft/ops/cpu/window_shape.h"

namespace weft::internal {
namespace {

/// The windows are a matrix [rows, depth], and y is [rows, outputs].
struct WindowRows {
  WindowShape shape;
  int64_t batch = 0;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t outputs = 0;
  int64_t threads = 0;
};

int64_t whole_lines(int64_t floats) { return (floats + WindowShape::kSlack + 15) / 16 * 16; }

/// oneDNN's kernels are slow with a stride, and with a single window.
std::optional<WindowRows> as_window_rows(const KernelRequest& request, const Shape& x,
                                         const Shape& weight, const Shape& y) {
  if (x.rank() > 4 || x.num_elements() == 0 || request.attributes->integer("groups") != 1)
    return std::nullopt;
  const WindowShape shape = window_shape(x, weight, *request.attributes);
  const int64_t rows = y.num_elements() / y[1];
  if (shape.down.stride * shape.across.stride == 1 && rows > x[0]) return std::nullopt;
  return WindowRows{shape, x[0],
                    rows,  shape.window_floats(),
                    y[1],  threads_for(1.0 * rows * shape.window_floats() * y[1])};
}

}  // namespace

// Windows overlap, so a task is some whole images.
Kernel prepare_scattered_backward_data(KernelRequest& request) {
  const auto found = as_window_rows(request, request.results[0].shape, request.inputs[1].shape,
                                    request.inputs[0].shape);
  if (!found || found->batch < 4 * found->threads) return {};
  const WindowRows w = *found;
  for (Layout* layout : {&request.inputs[0], &request.inputs[1], &request.results[0]})
    *layout = layout->channels_last();
  const int64_t image_rows = w.rows / w.batch;
  const int64_t image_floats = request.results[0].shape.num_elements() / w.batch;
  const int64_t block_rows = std::max<int64_t>(1024 / w.depth, 4) * kStripRows;
  const int64_t images = std::clamp<int64_t>(block_rows / image_rows, 1, w.batch / w.threads);
  const int64_t block_floats = whole_lines(block_rows * w.depth);
  request.scratch_bytes =
      (w.threads * block_floats + packed_floats(w.outputs, w.depth)) * int64_t{sizeof(float)};
  return {"weft:scattered_gemm", [=](const KernelArguments& arguments) {
            float* const panels = static_cast<float*>(arguments.scratch) + w.threads * block_floats;
            parallel_for((w.depth - 1) / panel_width() + 1, 1 + 8192 / w.outputs / panel_width(),
                         [&](int64_t begin, int64_t end) {
                           const int64_t first = begin * panel_width();
                           pack_panels({arguments.input(1) + first, w.depth}, w.outputs,
                                       std::min(end * panel_width(), w.depth) - first,
                                       panels + first * w.outputs);
                         });
            const auto run_images = [&](int64_t task, float* block) {
              const int64_t begin = task * images;
              const int64_t end = std::min(begin + images, w.batch);
              std::fill_n(arguments.result() + begin * image_floats, (end - begin) * image_floats,
                          0.0F);
              for (int64_t first = begin * image_rows; first < end * image_rows;
                   first += block_rows) {
                const Gemm product{.rows = std::min(block_rows, end * image_rows - first),
                                   .depth = w.outputs,
                                   .columns = w.depth,
                                   .left = {arguments.input(0) + first * w.outputs, w.outputs},
                                   .panels = panels,
                                   .result = block,
                                   .result_step = w.depth,
                                   .next_panels = panels};
                product.run(nullptr);
                scatter_windows(w.shape, block, first, product.rows, arguments.result());
              }
            };
            share_tasks((w.batch - 1) / images + 1, w.threads, block_floats, arguments.scratch,
                        run_images);
          }};
}

// Each thread takes part of the rows, and has sums of its own.
Kernel prepare_gathered_backward_weights(KernelRequest& request) {
  const auto found = as_window_rows(request, request.inputs[0].shape, request.results[0].shape,
                                    request.inputs[1].shape);
  // oneDNN is faster on a first layer's few channels, and on outputs that do not fill a panel.
  if (!found || found->shape.channels <= 4 || found->outputs < panel_width() ||
      found->rows < found->threads)
    return {};
  const WindowRows w = *found;
  for (const size_t i : {0, 1}) request.inputs[i] = request.inputs[i].channels_last();
  // As [depth, outputs], so that it is y's gradient that is packed, and not the larger windows.
  Layout& weight = request.results[0];
  weight = Layout::ordered(weight.dtype, weight.shape,
                           weight.shape.rank() == 3 ? AxisVector{2, 1, 0} : AxisVector{2, 3, 1, 0});
  constexpr int64_t kBlockRows = 128;
  const int64_t sum_floats = whole_lines(w.outputs * w.depth);
  const int64_t block_floats = whole_lines(kBlockRows * w.depth);
  const int64_t scratch_floats = sum_floats + block_floats + Gemm::kScratchFloats;
  request.scratch_bytes = w.threads * scratch_floats * int64_t{sizeof(float)};
  return {"weft:gathered_gemm", [=](const KernelArguments& arguments) {
            const auto scratch_of = [&](int64_t part) {
              return static_cast<float*>(arguments.scratch) + part * scratch_floats;
            };
            share_tasks(w.threads, w.threads, [&](int64_t part, int64_t) {
              float* const block = scratch_of(part) + sum_floats;
              const int64_t begin = w.rows * part / w.threads;
              const int64_t end = w.rows * (part + 1) / w.threads;
              for (int64_t first = begin; first < end; first += kBlockRows) {
                const Gemm product{.rows = w.depth,
                                   .depth = std::min(kBlockRows, end - first),
                                   .columns = w.outputs,
                                   .left = {block, 1, w.depth},
                                   .right = {arguments.input(1) + first * w.outputs, w.outputs},
                                   .result = part == 0 ? arguments.result() : scratch_of(part),
                                   .result_step = w.outputs,
                                   .accumulates = first > begin};
                gather_windows(w.shape, arguments.input(0), first, product.depth, block);
                product.run(block + block_floats);
              }
            });
            parallel_for(w.outputs * w.depth, 8192, [&](int64_t begin, int64_t end) {
              for (int64_t part = 1; part < w.threads; ++part)
                add_into(arguments.result() + begin, scratch_of(part) + begin, end - begin);
            });
          }};
}

}  // namespace weft::internal
