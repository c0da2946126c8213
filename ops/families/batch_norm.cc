// Batch normalisation in training. It has loops of its own because oneDNN's cannot add a residual,
// and are plain C++ for most channel counts.
#include "weft/ops/cpu/loops/batch_norm.h"

#include <algorithm>
#include <cmath>

#include "weft/core/system/threads.h"
#include "weft/ops/families/compositions.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"
#include "weft/ops/select.h"

namespace weft {
namespace internal {
namespace {

Types infer_batch_norm(const Types& inputs, const Attributes& attributes) {
  require_f32(inputs);
  const TensorType& x = inputs[0];
  require_rank(x, 2);
  require_vector(inputs[1], x[1], "scale");
  require_vector(inputs[2], x[1], "shift");
  require_epsilon(attributes);
  if (std::ranges::count(x.sizes, Size(0)) > 0) throw InvalidArgument(x, " has no statistics");
  return {like(x), like(inputs[1]), like(inputs[1])};
}

Gradients batch_norm_gradient(const Backward& node) {
  const Values gradients =
      emit_all("batch_norm_backward",
               {node.inputs[0], node.inputs[1], node.results[1], node.results[2], node.gradient()},
               node.attributes);
  return {gradients.begin(), gradients.end()};
}

/// Only a second derivative needs it, and that is taken before a shift joins the inputs.
Values decompose_batch_norm_backward(const Values& inputs, const Attributes& attributes) {
  return norm_gradients(inputs[0], inputs[1], inputs[4], axes_except(inputs[0], 1), 1,
                        attributes.real("epsilon"));
}

/// Inputs: x, scale, shift, running mean, running variance.
Types infer_training(const Types& inputs, const Attributes& attributes) {
  require_vector(inputs[3], inputs[0][1], "running mean");
  require_vector(inputs[4], inputs[0][1], "running variance");
  const double momentum = attributes.real("momentum");
  if (!(momentum >= 0 && momentum <= 1))
    throw InvalidArgument("momentum must lie in 0..1, not ", momentum);
  return infer_batch_norm(inputs, attributes);
}

Values decompose_training(const Values& inputs, const Attributes& attributes) {
  const Value x = inputs[0];
  const double epsilon = attributes.real("epsilon");
  const auto count = static_cast<double>(shape_of(x).with_size(1, 1).num_elements());
  if (count == 1)
    return {batch_norm(x, inputs[1], inputs[2], {inputs[3], inputs[4]}, epsilon), inputs[3],
            inputs[4]};
  const Values batch = emit_all("batch_norm", {x, inputs[1], inputs[2]}, {{"epsilon", epsilon}});
  const double share = attributes.real("momentum");
  return {batch[0], inputs[3] * (1 - share) + batch[1] * share,
          inputs[4] * (1 - share) + batch[2] * (share * count / (count - 1))};
}

/// The batch as a matrix with one column per channel, cut into blocks of rows. The cut does not
/// depend on the number of threads, so neither do the sums.
class Blocks {
 public:
  /// Asks for the tensors of the input's shape channels-last, and reserves the scratch space.
  explicit Blocks(KernelRequest& request)
      : channels(request.inputs[0].shape[1]),
        rows(request.inputs[0].shape.num_elements() / channels),
        count(std::clamp<int64_t>(std::min(rows * channels / 8192, rows / 32), 1, 64)),
        epsilon(request.attributes->real("epsilon")) {
    for (Layout& input : request.inputs) {
      input = input.shape.rank() > 1 ? input.channels_last() : input.as_row_major();
    }
    request.results[0] = request.inputs[0];
    request.scratch_bytes = (kCoefficients + 2 * count) * channels * int64_t{sizeof(float)};
  }

  int64_t first_row(int64_t block) const { return rows * block / count; }
  int64_t rows_in(int64_t block) const { return first_row(block + 1) - first_row(block); }

  // The per-channel arrays in the scratch space.
  float* coefficient(const KernelArguments& arguments, int64_t index) const {
    return static_cast<float*>(arguments.scratch) + index * channels;
  }
  float* sums(const KernelArguments& arguments, int64_t block) const {
    return coefficient(arguments, kCoefficients + 2 * block);
  }
  float* product_sums(const KernelArguments& arguments, int64_t block) const {
    return sums(arguments, block) + channels;
  }

  /// Calls `body(block, its rows, their offset)`. Without a centre, a block's first row is that.
  template <typename Body>
  void for_each(const ChannelRows& whole, const Body& body) const {
    parallel_for(count, 1, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        const int64_t start = first_row(block) * channels;
        body(block,
             ChannelRows{rows_in(block), channels, whole.x + start,
                         whole.centre ? whole.centre : whole.x + start,
                         whole.other ? whole.other + start : nullptr, whole.gate},
             start);
      }
    });
  }

  void sum(const KernelArguments& arguments, const ChannelRows& whole) const {
    for_each(whole, [&](int64_t block, const ChannelRows& part, int64_t) {
      sum_channels(part, sums(arguments, block), product_sums(arguments, block));
    });
  }

  void transform(const KernelArguments& arguments, const ChannelRows& whole,
                 const ChannelAffine& affine) const {
    for_each(whole, [&](int64_t, const ChannelRows& part, int64_t start) {
      transform_channels(part, affine, arguments.result() + start);
    });
  }

  /// The scale over the deviation. Every pass computes it here, so that all round alike.
  const float* slopes(const KernelArguments& arguments, const float* variance) const {
    float* const found = coefficient(arguments, 0);
    for (int64_t channel = 0; channel < channels; ++channel)
      found[channel] =
          static_cast<float>(arguments.input(1)[channel] / std::sqrt(variance[channel] + epsilon));
    return found;
  }

  static constexpr int64_t kCoefficients = 3;
  int64_t channels;
  int64_t rows;
  int64_t count;
  double epsilon;
};

/// Each block was centred on its own first row, which keeps a large mean from cancelling the
/// variance away. Here they are moved onto the first block's centre, in double.
void combine_statistics(const Blocks& blocks, const KernelArguments& arguments) {
  const float* x = arguments.input(0);
  for (int64_t channel = 0; channel < blocks.channels; ++channel) {
    double sum = 0;
    double squares = 0;
    for (int64_t block = 0; block < blocks.count; ++block) {
      const double offset =
          double{x[blocks.first_row(block) * blocks.channels + channel]} - x[channel];
      const double own = blocks.sums(arguments, block)[channel];
      const double moved = own + offset * blocks.rows_in(block);
      sum += moved;
      squares += blocks.product_sums(arguments, block)[channel] + offset * (own + moved);
    }
    const double mean = sum / blocks.rows;
    arguments.result(1)[channel] = static_cast<float>(x[channel] + mean);
    arguments.result(2)[channel] =
        static_cast<float>(std::max(squares / blocks.rows - mean * mean, 0.0));
  }
}

/// A residual sum, a relu or relu6, or both in that order.
bool takes_epilogue(std::span<const PostOp::Kind> kinds) {
  if (kinds.front() == PostOp::Kind::Add) kinds = kinds.subspan(1);
  return kinds.empty() || (kinds.size() == 1 && (kinds.front() == PostOp::Kind::Relu ||
                                                 kinds.front() == PostOp::Kind::Relu6));
}

/// Inputs: x, scale, shift, and perhaps the mean and variance that an earlier run found.
Kernel prepare_batch_norm(KernelRequest& request) {
  const size_t residual = request.own_inputs();
  const bool adds = request.inputs.size() > residual;
  ChannelAffine bounds;
  if (request.epilogue.size() > (adds ? 1 : 0)) bounds.low = 0;
  if (bounds.low == 0 && request.epilogue.back().kind == PostOp::Kind::Relu6) bounds.high = 6;
  if (adds && request.inputs[residual].shape != request.inputs[0].shape) return {};

  return {"weft:batch_norm", [=, blocks = Blocks(request)](const KernelArguments& arguments) {
            const bool measures = arguments.results.size() > 1;
            if (measures) {
              blocks.sum(arguments, {.x = arguments.input(0)});
              combine_statistics(blocks, arguments);
            }
            ChannelAffine affine = bounds;
            affine.scale =
                blocks.slopes(arguments, measures ? arguments.result(2) : arguments.input(4));
            affine.shift = arguments.input(2);
            blocks.transform(arguments,
                             {.x = arguments.input(0),
                              .centre = measures ? arguments.result(1) : arguments.input(3),
                              .other = adds ? arguments.input(residual) : nullptr},
                             affine);
          }};
}

/// Inputs: x, scale, mean, variance, the result's gradient g. With d the deviation and k = scale /
/// d, x's gradient is k * (g - mean(g) - (x - mean) * mean(g * (x - mean)) / d^2).
///
/// If the shift follows, g is the gradient of the result once clamped between 0 and "top".
Kernel prepare_batch_norm_backward(KernelRequest& request) {
  request.in_place = {{.result = 0, .input = 4}, {.result = 0, .input = 0}};
  const bool gates = request.inputs.size() > 5;
  const auto top = gates ? static_cast<float>(request.attributes->real("top")) : 0;
  return {"weft:batch_norm", [=, blocks = Blocks(request)](const KernelArguments& arguments) {
            const float* const k = blocks.slopes(arguments, arguments.input(3));
            const ChannelAffine gate{
                .scale = k, .shift = gates ? arguments.input(5) : nullptr, .low = 0, .high = top};
            const ChannelRows whole{.x = arguments.input(0),
                                    .centre = arguments.input(2),
                                    .other = arguments.input(4),
                                    .gate = gates ? &gate : nullptr};
            blocks.sum(arguments, whole);
            float* x_scale = blocks.coefficient(arguments, 1);
            float* shift = blocks.coefficient(arguments, 2);
            for (int64_t channel = 0; channel < blocks.channels; ++channel) {
              double sum = 0;
              double product_sum = 0;
              for (int64_t block = 0; block < blocks.count; ++block) {
                sum += blocks.sums(arguments, block)[channel];
                product_sum += blocks.product_sums(arguments, block)[channel];
              }
              const double variance = arguments.input(3)[channel] + blocks.epsilon;
              arguments.result(1)[channel] = static_cast<float>(product_sum / std::sqrt(variance));
              arguments.result(2)[channel] = static_cast<float>(sum);
              x_scale[channel] =
                  static_cast<float>(-k[channel] * product_sum / blocks.rows / variance);
              shift[channel] = static_cast<float>(-k[channel] * sum / blocks.rows);
            }
            blocks.transform(arguments, whole, {x_scale, shift, k});
          }};
}

}  // namespace

std::vector<Op> batch_norm_ops() {
  return {
      {.name = "batch_norm_training",
       .inputs = {5},
       .infer = infer_training,
       .decompose = decompose_training},
      {.name = "batch_norm",
       .inputs = {3},
       .infer = infer_batch_norm,
       .gradient = batch_norm_gradient,
       .prepare = selecting(Work::BatchNorm, prepare_batch_norm),
       .takes_epilogue = takes_epilogue,
       .compiler_only = true},
      {.name = "batch_norm_again",
       .inputs = {5},
       .infer = [](const Types& inputs, const Attributes&) { return Types{like(inputs[0])}; },
       .prepare = selecting(Work::BatchNorm, prepare_batch_norm),
       .takes_epilogue = takes_epilogue,
       .compiler_only = true},
      {.name = "batch_norm_backward",
       .inputs = {5, 6},
       .infer = infer_norm_gradients,
       .prepare = selecting(Work::BatchNormBackward, prepare_batch_norm_backward),
       .decompose = decompose_batch_norm_backward,
       .compiler_only = true},
  };
}

}  // namespace internal

Value batch_norm(Value x, Value scale, Value shift, const ChannelStatistics& statistics,
                 double epsilon) {
  const Value factor = scale / sqrt(statistics.variance + epsilon);
  return x * internal::along_axis(factor, x, 1) +
         internal::along_axis(shift - statistics.mean * factor, x, 1);
}

BatchNormalized batch_norm_training(Value x, Value scale, Value shift,
                                    const ChannelStatistics& running, double momentum,
                                    double epsilon) {
  const auto results =
      internal::emit_all("batch_norm_training", {x, scale, shift, running.mean, running.variance},
                         {{"epsilon", epsilon}, {"momentum", momentum}});
  return {results[0], {results[1], results[2]}};
}

}  // namespace weft
