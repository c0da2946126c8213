// Products and convolutions of bytes, on weft's own loops.
#include <algorithm>
#include <cmath>

#include "weft/ops/cpu/finishing.h"
#include "weft/ops/cpu/integer/kernels.h"
#include "weft/ops/cpu/loops/gemm.h"
#include "weft/ops/cpu/loops/integer/byte_depthwise.h"
#include "weft/ops/cpu/loops/integer/byte_windows.h"
#include "weft/ops/cpu/loops/integer/integer_gemm.h"
#include "weft/ops/cpu/packing.h"
#include "weft/ops/cpu/tasks.h"
#include "weft/ops/cpu/window_shape.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

int64_t in_cache_lines(int64_t bytes) { return (bytes + 63) / 64 * 64; }

/// What one run multiplies, and what it makes of the sums.
struct BoundOperands {
  const uint8_t* x;
  uint8_t x_zero;
  SumFinish finish;
  /// The scratch space that is left.
  uint8_t* scratch;
};

/// All of a request but its weight, once the input and the result are laid out densely.
class IntegerOperands {
 public:
  /// An input of floats is rounded in `runs` parts, each with a scale of its own.
  static std::optional<IntegerOperands> prepare(KernelRequest& request, int64_t channel_axis,
                                                int64_t runs) {
    const Attributes& attributes = *request.attributes;
    const Layout& result = request.results[0];
    if (result.dtype != DType::F32 && !request.epilogue.empty()) return std::nullopt;
    const std::optional<Finishing> finishing = Finishing::prepare(request, channel_axis);
    if (!finishing) return std::nullopt;
    for (const size_t input : {kScales, kZeros})
      request.inputs[input] = request.inputs[input].as_row_major();
    IntegerOperands operands;
    operands.finishing_ = *finishing;
    operands.is_exact_ = result.dtype == DType::I32;
    if (attributes.contains("activation"))
      operands.activation_ = static_cast<PostOp::Kind>(attributes.integer("activation"));
    SumFinish& finish = operands.finish_;
    finish.first = Steps::find(attributes, "first");
    finish.last = Steps::find(attributes, "last");
    finish.result_step = result.shape[channel_axis];
    if (const auto steps = Steps::find(attributes, "residual")) {
      operands.has_residual_ = true;
      finish.residual_steps = *steps;
      request.inputs[kResidual] = result;
    }
    if (const Layout& x = request.inputs[kInput]; x.dtype == DType::F32) {
      operands.runs_ = runs;
      operands.run_ = x.shape.num_elements() / runs;
      finish.rows_per_scale = result.shape.num_elements() / finish.result_step / runs;
    }
    return operands;
  }

  int64_t scratch_bytes() const { return in_cache_lines(4 * runs_) + in_cache_lines(runs_ * run_); }

  BoundOperands bind(const KernelArguments& arguments) const {
    BoundOperands bound{arguments.input<uint8_t>(kInput),
                        static_cast<uint8_t>(*arguments.input<int32_t>(kInputZero)), finish_,
                        static_cast<uint8_t*>(arguments.scratch) + scratch_bytes()};
    SumFinish& finish = bound.finish;
    if (!is_exact_) finish.scales = arguments.input(kScales);
    finish.scale = *arguments.input(kInputScale);
    finish.finish = finishing_.bind(arguments);
    if (activation_) finish.finish.steps[finish.finish.num_steps++] = {*activation_};
    if (has_residual_) finish.residual = arguments.input<uint8_t>(kResidual);
    finish.result = arguments.results[0];
    if (runs_ > 0) round_input(arguments, bound);
    return bound;
  }

 private:
  void round_input(const KernelArguments& arguments, BoundOperands& bound) const {
    constexpr uint8_t kMiddle = 128;
    auto* const scales = static_cast<float*>(arguments.scratch);
    auto* const bytes = static_cast<uint8_t*>(arguments.scratch) + in_cache_lines(4 * runs_);
    parallel_for(runs_, 1 + kStepsPerThread / 2 / std::max<int64_t>(run_, 1),
                 [&](int64_t first, int64_t last) {
                   for (int64_t run = first; run < last; ++run) {
                     const float* const x = arguments.input(kInput) + run * run_;
                     const auto [low, high] = find_bounds_together(x, run_);
                     scales[run] = std::max({high, -low, 0x1p-100F}) / 127;
                     parallel_for(run_, kStepsPerThread, [&](int64_t begin, int64_t end) {
                       to_steps(x + begin, end - begin, {scales[run], kMiddle},
                                bytes + run * run_ + begin);
                     });
                   }
                 });
    bound.x = bytes;
    bound.x_zero = kMiddle;
    bound.finish.row_scales = scales;
  }

  Finishing finishing_;
  SumFinish finish_;
  std::optional<PostOp::Kind> activation_;
  bool is_exact_ = false;
  bool has_residual_ = false;
  int64_t runs_ = 0;
  int64_t run_ = 0;
};

/// The weight with each filter's channels last, as a window is gathered.
Tensor as_filters(const Tensor& weight) {
  return weight.transpose(Layout::of(weight).channels_last().order()).contiguous();
}

Layout in_quads(const Layout& weight, int64_t groups) {
  const int64_t columns = weight.shape[0] / groups;
  const int64_t depth = weight.shape.num_elements() / weight.shape[0];
  const auto pack = [=](const Tensor& plain, float* packed) {
    const Tensor filters = as_filters(plain);
    const int64_t width = panel_width();
    const int64_t panels = (columns + width - 1) / width;
    parallel_for(groups * panels, 1, [&](int64_t begin, int64_t end) {
      for (int64_t panel = begin; panel < end; ++panel) {
        const int64_t first = panel % panels * width;
        pack_quads(filters.values<int8_t>().data() + (panel / panels * columns + first) * depth,
                   depth, std::min(width, columns - first),
                   reinterpret_cast<int32_t*>(packed) + panel * packed_words(depth, 1));
      }
    });
  };
  return own_packing(weight, join_text("quads ", groups), groups * packed_words(depth, columns),
                     pack, nullptr);
}

/// The rows of the left operand are `windows`, which need no copy if each is one whole cell.
Kernel prepare_quads(KernelRequest& request, const IntegerOperands& operands,
                     const ByteWindows& windows, int64_t groups) {
  Layout& weight = request.inputs[kWeight];
  const int64_t columns = weight.shape[0] / groups;
  const int64_t depth = weight.shape.num_elements() / weight.shape[0];
  const int64_t rows = request.results[0].shape.num_elements() / weight.shape[0];
  weight = in_quads(weight, groups);
  const bool gathers = depth != windows.channels || depth % 4 != 0 ||
                       std::ranges::any_of(windows.axes, [](const WindowShape::Axis& axis) {
                         return axis.kernel != 1 || axis.stride != 1 || axis.output != axis.input;
                       });
  // A byte's product takes a quarter of the time of a float's.
  const int64_t threads = threads_for(0.25 * std::max<int64_t>(rows, 8) * depth * columns * groups);
  // An image's rows lie in the cache of the thread that wrote them, which had better keep them.
  const Grid grid(rows, depth / 4, columns, groups < 2 * threads ? threads : 1, true,
                  request.results[0].shape.rank() > 3 ? 8 : 1);
  const int64_t step = (depth + 3) / 4 * 4;
  // Enough rows to pay for streaming the weight past them.
  const int64_t block_rows = std::min(rows, std::max<int64_t>(4096 / step, 9) * kStripRows);
  const bool has_zeros = is_set(*request.attributes, "has_zeros");
  const int64_t taken = windows.channels / groups;
  const bool reads_in_place = !has_zeros && windows.has_plain_lines(taken);
  const int64_t parts = reads_in_place ? windows.axes[0].kernel * windows.axes[1].kernel : 1;
  const int64_t copy_bytes = in_cache_lines(block_rows * step + ByteWindows::kSlack);
  const Arithmetic arithmetic = choose_arithmetic(is_set(*request.attributes, "is_narrow"));
  const int64_t gemm_bytes = IntegerGemm::scratch_bytes(depth);
  const int64_t own_bytes =
      gemm_bytes + (gathers ? copy_bytes + in_cache_lines(block_rows * parts * sizeof(void*)) : 0);
  request.scratch_bytes = operands.scratch_bytes() + threads * own_bytes;
  return {"weft:integer_gemm", [=](const KernelArguments& arguments) {
            const BoundOperands bound = operands.bind(arguments);
            share_tasks(groups * grid.size(), threads, [&](int64_t task, int64_t thread) {
              const int64_t group = task / grid.size();
              const Grid::Block own = grid[task % grid.size()];
              uint8_t* const scratch = bound.scratch + thread * own_bytes;
              const IntegerGemm gemm{
                  arithmetic,
                  depth,
                  arguments.input<int32_t>(kWeight) + group * packed_words(depth, columns),
                  bound.x_zero,
                  has_zeros ? arguments.input(kZeros) : nullptr,
                  group * columns,
                  bound.finish,
                  reinterpret_cast<int32_t*>(scratch)};
              if (!gathers) {
                return gemm.run({bound.x + own.first_row * depth, depth}, own.first_row, own.rows,
                                own.first_column, own.columns);
              }
              uint8_t* const gathered = scratch + gemm_bytes;
              auto** const places = reads_in_place
                                        ? reinterpret_cast<const uint8_t**>(gathered + copy_bytes)
                                        : nullptr;
              for (int64_t row = 0; row < own.rows && own.columns > 0; row += block_rows) {
                const int64_t count = std::min(block_rows, own.rows - row);
                windows.gather(bound.x + group * taken, taken, bound.x_zero, own.first_row + row,
                               count, gathered, step, places);
                gemm.run({gathered, step, places, parts}, own.first_row + row, count,
                         own.first_column, own.columns);
              }
            });
          }};
}

Kernel prepare_byte_depthwise(KernelRequest& request, const IntegerOperands& operands,
                              const ByteWindows& windows) {
  const bool has_zeros = is_set(*request.attributes, "has_zeros");
  const ByteDepthwise shape{
      {windows.channels, windows.axes[1], windows.axes[2]},
      choose_arithmetic(is_set(*request.attributes, "is_narrow") && !has_zeros),
      has_zeros ? 3 : 1};
  const Tensor zeros = request.constants[kZeros]->contiguous();
  const auto pack = [=](const Tensor& plain, float* packed) {
    const Tensor filters = plain.contiguous();
    shape.pack(filters.values<int8_t>().data(), zeros.values<float>().data(),
               reinterpret_cast<int32_t*>(packed));
  };
  const std::string_view key(static_cast<const char*>(zeros.data()),
                             has_zeros ? zeros.num_bytes() : 0);
  Layout& weight = request.inputs[kWeight];
  weight =
      own_packing(weight, join_text("byte filters ", key), shape.packed_words(), pack, nullptr);

  const int64_t lines = request.results[0].shape[0] * windows.axes[1].output;
  const int64_t threads =
      std::min(lines, threads_for(2.0 * windows.cells() * request.results[0].shape.num_elements()));
  const int64_t tasks =
      threads == 1 ? 1 : std::clamp(lines / 14 / threads, int64_t{1}, int64_t{8}) * threads;
  request.scratch_bytes = operands.scratch_bytes() + threads * shape.scratch_bytes();
  return {"weft:integer_depthwise", [=](const KernelArguments& arguments) {
            const BoundOperands bound = operands.bind(arguments);
            const ByteDepthwise job{shape.shape,  shape.arithmetic,
                                    shape.terms,  bound.x,
                                    bound.x_zero, arguments.input<int32_t>(kWeight),
                                    bound.finish};
            share_tasks(tasks, threads, [&](int64_t task, int64_t thread) {
              job.run(lines * task / tasks, lines * (task + 1) / tasks,
                      bound.scratch + thread * job.scratch_bytes());
            });
          }};
}

}  // namespace

Kernel prepare_own_integer_product(KernelRequest& request) {
  Layout& x = request.inputs[kInput];
  x = x.as_row_major();
  const int64_t rows = as_matrix(x.shape)[0];
  const std::optional<IntegerOperands> operands = IntegerOperands::prepare(request, -1, rows);
  if (!operands) return {};
  ByteWindows windows{x.shape[-1]};
  windows.axes[2] = {rows, rows};
  return prepare_quads(request, *operands, windows, 1);
}

Kernel prepare_own_integer_convolution(KernelRequest& request) {
  const Layout& x = request.inputs[kInput] = request.inputs[kInput].channels_last();
  request.results[0] = request.results[0].channels_last();
  const std::optional<IntegerOperands> operands = IntegerOperands::prepare(request, 1, x.shape[0]);
  if (!operands) return {};
  const Shape weight = request.inputs[kWeight].shape;
  ByteWindows windows{x.shape[1]};
  std::ranges::copy(window_axes(x.shape, weight, *request.attributes, 3), windows.axes.begin());
  const int64_t groups = request.attributes->integer("groups");
  const bool is_depthwise = groups > 1 && groups == weight[0] && weight[1] == 1 &&
                            x.shape.rank() < 5 && request.constants[kZeros] != nullptr;
  return is_depthwise ? prepare_byte_depthwise(request, *operands, windows)
                      : prepare_quads(request, *operands, windows, groups);
}

}  // namespace weft::internal
