#include "weft/graph/weight.h"

#include <algorithm>
#include <cmath>

#include "weft/core/system/threads.h"
#include "weft/ops/families/quantization.h"
#include "weft/ops/ir/evaluate.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

/// The least scale, for a channel of zeros.
constexpr double kLeastScale = 0x1p-100;

Scaling scaling_of(const WeightSteps& steps, Value scales) {
  const Value zeros = steps.bits == 4 ? cast(scales.builder().constant(steps.zeros), DType::F32)
                                      : scalar_like(scales, 0);
  return {scales, zeros, steps.axis, steps.block, steps.rounds_input};
}

/// The largest size in each channel becomes 127.
Value channel_scales(Value weight, int64_t axis) {
  const Value largest = max(abs(stop_gradient(weight)), axes_except(weight, axis), true);
  return maximum(reshape(largest, {-1}) / 127, kLeastScale);
}

struct BlockFit {
  float scale = 0;
  float zero = 0;
};

/// Tries ranges around the block's own, each with the scale that then fits best. An error counts by
/// the size of its weight, since a model leans on its few large ones.
BlockFit fit_block(std::span<const float> block, int bits) {
  const auto [least, most] = std::ranges::minmax(block);
  const float low = std::min(least, 0.0F);
  const float high = std::max(most, 0.0F);
  const auto top = static_cast<float>((1 << (bits - 1)) - 1);
  BlockFit best;
  float best_gain = 0;
  // In units of the range, so that no product overflows.
  const float unit = high - low;
  const auto attempt = [&](float steps, float zero) {
    float products = 0;
    float squares = 0;
#pragma omp simd reduction(+ : products, squares)
    for (size_t i = 0; i < block.size(); ++i) {  // NOLINT(modernize-loop-convert): for OpenMP.
      constexpr float kRounder = 0x1.8p23F;
      const float x = block[i] / unit;
      const float whole =
          std::min(std::max((x * steps + kRounder) - kRounder, -top - 1 - zero), top - zero);
      const float importance = std::abs(x) + 0.1F;
      products += importance * whole * x;
      squares += importance * whole * whole;
    }
    if (products * products <= best_gain * squares) return;
    best_gain = products * products / squares;
    best = {products / squares * unit, zero};
  };
  if (!std::isnormal(unit)) return best;
  if (bits == 8) return {std::max(high, -low) / top, 0};
  for (int quarters = -4; quarters <= 4; ++quarters) {
    const float steps = 2 * top + 1 + 0.25F * static_cast<float>(quarters);
    const float below = std::floor(-low / unit * (2 * top + 1)) - top - 1;
    for (const float zero : {below, std::min(below + 1, top)}) attempt(steps, zero);
  }
  return best;
}

/// For a matrix whose axis is a whole number of blocks.
void fit_blocks(const Tensor& values, WeightSteps& form) {
  const AxisVector order = form.axis == 0 ? AxisVector{1, 0} : AxisVector{0, 1};
  const Tensor rows = values.transpose(order).contiguous();
  Tensor scales =
      Tensor::uninitialized(DType::F32, {rows.shape()[0], rows.shape()[1] / form.block});
  Tensor zeros = Tensor::uninitialized(DType::F32, scales.shape());
  const std::span<float> all = scales.mutable_values<float>();
  parallel_for(
      std::ssize(all), 64, [&, zero = zeros.mutable_values<float>()](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const BlockFit fit = fit_block(rows.values<float>().subspan(i * form.block, form.block),
                                         static_cast<int>(form.bits));
          all[i] = fit.scale;
          zero[i] = fit.zero;
        }
      });
  const float largest = std::ranges::max(all);
  form.scales = scales.transpose(order)
                    .cast(largest > 1e-3F && largest < 6e4F ? DType::F16 : DType::F32)
                    .contiguous();
  if (form.bits == 4) form.zeros = zeros.transpose(order).cast(DType::I8).contiguous();
}

Tensor computed(const std::function<Value(FunctionBuilder&)>& compute) {
  FunctionBuilder builder;
  builder.output(Role::Data, "0", compute(builder));
  return evaluate(builder.function()).contiguous();
}

}  // namespace

TensorType Weight::type() const {
  const Shape& shape = tensor.shape();
  const bool is_packed = is_quantized() && steps->bits == 4 && shape.rank() > 0;
  return TensorType::of(DType::F32, is_packed ? shape.with_size(-1, 2 * shape[-1]) : shape);
}

Tensor Weight::floats() const {
  if (!is_quantized()) return tensor.get().cast(DType::F32);
  return computed([&](FunctionBuilder& builder) { return dequantized(builder); });
}

Value Weight::dequantized(FunctionBuilder& builder) const {
  const WeightSteps& own = steps.value();
  const Value stored = builder.constant(tensor.get());
  return dequantize(own.bits == 4 ? unpack(stored, 4, true) : stored,
                    scaling_of(own, cast(builder.constant(own.scales), DType::F32)));
}

Value Weight::rounded(Value value) const {
  const Scaling scaling = scaling_of(steps.value(), channel_scales(value, steps.value().axis));
  return dequantize(quantize(value, scaling, DType::I8), scaling);
}

void Weight::check(const Shape& shape) const {
  const DType dtype = tensor.dtype();
  const bool is_known = is_quantized()
                            ? (steps->bits == 8 && dtype == DType::I8) ||
                                  (steps->bits == 4 && dtype == DType::U8 && steps->block > 0)
                            : is_floating(dtype) && dtype != DType::F64 &&
                                  (!steps || (steps->bits == 8 && steps->block == 0));
  if (!is_known || type().shape() != shape) {
    throw InvalidArgument("is ", dtype, tensor.shape(),
                          steps ? join_text(" of ", steps->bits, " bits") : "",
                          ", but its vertex needs f32", shape);
  }
  if (is_quantized())
    with_context([] { return "has a wrong scale"; },
                 [&] { require_scales(steps->scales, steps->block > 0); });
}

Weight quantize_weight(const Tensor& values, WeightSteps form) {
  if (!std::ranges::all_of(values.values<float>(),
                           [](float value) { return std::isfinite(value); }))
    throw InvalidArgument("it holds a number that is not finite");
  if (form.block > 0) {
    fit_blocks(values, form);
  } else {
    form.scales = computed([&](FunctionBuilder& builder) {
      return channel_scales(builder.constant(values), form.axis);
    });
  }
  const Tensor integers = computed([&](FunctionBuilder& builder) {
    const Value scales = cast(builder.constant(form.scales), DType::F32);
    return quantize(builder.constant(values), scaling_of(form, where(equal(scales, 0), 1, scales)),
                    DType::I8, static_cast<int>(form.bits));
  });
  return {form.bits == 4 ? pack_nibbles(integers) : integers, true, form};
}

}  // namespace weft::internal
