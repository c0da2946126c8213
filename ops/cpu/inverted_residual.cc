#include "weft/ops/cpu/inverted_residual.h"

#include <cstring>

#include "weft/ops/cpu/finishing.h"
#include "weft/ops/cpu/loops/depthwise.h"
#include "weft/ops/cpu/product.h"
#include "weft/ops/cpu/window_shape.h"

namespace weft::internal {
namespace {

class InvertedResidual {
 public:
  InvertedResidual(KernelRequest& request, int64_t result_pitch, Finishing finishing)
      : shape_(window_shape(request.inputs[0].shape, request.inputs[kFilters].shape,
                            *request.attributes)),
        widened_(finish_with(request.attributes->integer("after_widening"))),
        filtered_(finish_with(request.attributes->integer("after_filtering"))),
        finishing_(std::move(finishing)),
        in_(request.inputs[0].shape[1]),
        out_(request.results[0].shape[1]),
        input_pitch_(request.read_cells()),
        result_pitch_(result_pitch),
        lines_(request.results[0].shape[0] * shape_.down.output) {
    // Enough to pay for streaming the two matrices past them.
    constexpr int64_t kCellsAtOnce = 96;
    const int64_t wide = shape_.channels = request.inputs[kFilters].shape[0];
    std::vector<Layout>& inputs = request.inputs;
    inputs[kNarrowing] = in_panels(inputs[kNarrowing], 1, wide, out_, true);
    inputs[kWidening] = in_panels(inputs[kWidening], 1, in_, wide, true);
    inputs[kFilters] = inputs[kFilters].with_innermost(0);
    for (const size_t bias : {kWidening + 1, kFilters + 1})
      inputs[bias] = inputs[bias].as_row_major();

    const WindowShape::Axis& down = shape_.down;
    threads_ =
        std::min(lines_, threads_for(1.0 * lines_ * shape_.across.output * wide * (in_ + out_)));
    tasks_ = lines_ / down.output >= 4 * threads_ ? lines_ / down.output : threads_;
    lines_at_once_ = std::min(down.output, (kCellsAtOnce - 1) / shape_.across.output + 1);
    held_floats_ = std::min(down.input, reach_of(lines_at_once_)) * shape_.across.input * wide;
    scratch_floats_ = (held_floats_ + lines_at_once_ * shape_.across.output * wide + 15) / 16 * 16;
    request.scratch_bytes = threads_ * scratch_floats_ * int64_t{sizeof(float)};
  }

  void operator()(const KernelArguments& arguments) const {
    share_tasks(
        tasks_, threads_, scratch_floats_, arguments.scratch, [&](int64_t task, float* scratch) {
          const int64_t height = shape_.down.output;
          const int64_t end = lines_ * (task + 1) / tasks_;
          for (int64_t line = lines_ * task / tasks_, count = 0; line < end; line += count) {
            count = std::min(end - line, height - line % height);
            run_band(arguments, line / height, line % height, count, scratch);
          }
        });
  }

 private:
  /// The inputs that are weights. Each has its bias after it.
  static constexpr size_t kNarrowing = 1;
  static constexpr size_t kWidening = 3;
  static constexpr size_t kFilters = 5;

  static Finish finish_with(int64_t activation) {
    using enum PostOp::Kind;
    if (activation < 0) return {};
    const auto kind = static_cast<PostOp::Kind>(activation);
    if (kind == Relu || kind == Relu6)
      return {.low = 0, .high = kind == Relu ? Finish::kInfinity : 6};
    return {.num_steps = 1, .steps = {Finish::Step{kind}}};
  }

  /// The lines of the input under so many of the result.
  int64_t reach_of(int64_t lines) const {
    const WindowShape::Axis& down = shape_.down;
    return (lines - 1) * down.stride + (down.kernel - 1) * down.dilation + 1;
  }

  void widen(const KernelArguments& arguments, int64_t first_line, int64_t lines, float* to) const {
    if (lines == 0) return;
    const int64_t width = shape_.across.input;
    Gemm product{.rows = lines * width,
                 .depth = in_,
                 .columns = shape_.channels,
                 .left = {arguments.input(0) + first_line * width * input_pitch_, input_pitch_},
                 .panels = arguments.input(kWidening),
                 .result = to,
                 .result_step = shape_.channels,
                 .finish = widened_,
                 .next_panels = arguments.input(kNarrowing)};
    product.finish.bias = arguments.input(kWidening + 1);
    product.run(nullptr);
  }

  void narrow(const KernelArguments& arguments, int64_t first_line, int64_t lines,
              const float* from) const {
    const int64_t first = first_line * shape_.across.output;
    const Gemm product{.rows = lines * shape_.across.output,
                       .depth = shape_.channels,
                       .columns = out_,
                       .left = {from, shape_.channels},
                       .panels = arguments.input(kNarrowing),
                       .result = arguments.result() + first * result_pitch_,
                       .result_step = result_pitch_,
                       .finish = finishing_.bind(arguments).from(first, 0),
                       .next_panels = arguments.input(kWidening)};
    product.run(nullptr);
  }

  /// `count` lines of one image of the result, from the line `first` on.
  void run_band(const KernelArguments& arguments, int64_t image, int64_t first, int64_t count,
                float* held) const {
    const WindowShape::Axis& down = shape_.down;
    const int64_t line_floats = shape_.across.input * shape_.channels;
    DepthwiseOperands filtering{held, arguments.input(kFilters), held + held_floats_, filtered_};
    filtering.finish.bias = arguments.input(kFilters + 1);
    const int64_t rounds = (count - 1) / lines_at_once_ + 1;
    // The widened lines in `held`. Those that the next windows cover too are kept.
    int64_t held_begin = 0;
    int64_t held_end = 0;
    for (int64_t round = 0; round < rounds; ++round) {
      const int64_t line = first + count * round / rounds;
      const int64_t lines = first + count * (round + 1) / rounds - line;
      const int64_t top = line * down.stride - down.before;
      const int64_t begin = std::clamp<int64_t>(top, 0, down.input);
      const int64_t end = std::clamp<int64_t>(top + reach_of(lines), begin, down.input);
      const int64_t kept = std::max<int64_t>(held_end - begin, 0);
      if (kept > 0) {
        std::memmove(held, held + (begin - held_begin) * line_floats,
                     kept * line_floats * sizeof(float));
      }
      widen(arguments, image * down.input + begin + kept, end - begin - kept,
            held + kept * line_floats);
      held_begin = begin;
      held_end = end;

      WindowShape part = shape_;
      part.down = {end - begin, lines, down.kernel, down.stride, down.dilation, begin - top};
      convolve_depthwise(part, filtering, 0, lines);
      narrow(arguments, image * down.output + line, lines, filtering.y);
    }
  }

  WindowShape shape_;
  Finish widened_;
  Finish filtered_;
  Finishing finishing_;
  int64_t in_;
  int64_t out_;
  int64_t input_pitch_;
  int64_t result_pitch_;
  /// Of the result, through the whole batch.
  int64_t lines_;
  int64_t threads_ = 0;
  int64_t tasks_ = 0;
  int64_t lines_at_once_ = 0;
  int64_t held_floats_ = 0;
  int64_t scratch_floats_ = 0;
};

}  // namespace

Kernel prepare_inverted_residual(KernelRequest& request) {
  const int64_t pitch = request.write_cells();
  const std::optional<Finishing> finishing = Finishing::prepare(request, 1);
  if (!finishing) return {};
  return {"weft:inverted_residual", InvertedResidual(request, pitch, *finishing)};
}

}  // namespace weft::internal
