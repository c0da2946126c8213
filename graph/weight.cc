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
  return {scales, scalar_like(scales, 0), steps.axis, steps.block, steps.rounds_input};
}

/// The largest size in each channel becomes 127.
Value channel_scales(Value weight, int64_t axis) {
  const Value largest = max(abs(stop_gradient(weight)), axes_except(weight, axis), true);
  return maximum(reshape(largest, {-1}) / 127, kLeastScale);
}

/// The f16 scale that leaves the least squared error in a block of integers from -8 to 7. The
/// largest number is tried on the steps around either end, so the scale may be negative.
float best_block_scale(std::span<const float> block) {
  const float largest =
      *std::ranges::max_element(block, {}, [](float value) { return std::abs(value); });
  float best = 0;
  float best_gain = 0;
  const auto attempt = [&](float step) {
    float products = 0;
    float squares = 0;
    const float factor = step / largest;
#pragma omp simd reduction(+ : products, squares)
    for (size_t i = 0; i < block.size(); ++i) {  // NOLINT(modernize-loop-convert): for OpenMP.
      constexpr float kRounder = 0x1.8p23F;
      const float whole =
          std::min(std::max((block[i] * factor + kRounder) - kRounder, -8.0F), 7.0F);
      products += whole * block[i];
      squares += whole * whole;
    }
    if (products * products > best_gain * squares) {
      best_gain = products * products / squares;
      best = products / squares;
    }
  };
  for (int tenths = -10; tenths <= 10 && std::isnormal(largest); tenths += 2) {
    attempt(-8 + 0.1F * static_cast<float>(tenths));
    attempt(7 + 0.1F * static_cast<float>(tenths));
  }
  return best;
}

/// For a matrix whose axis is a whole number of blocks.
Tensor block_scales(const Tensor& values, const WeightSteps& form) {
  const AxisVector order = form.axis == 0 ? AxisVector{1, 0} : AxisVector{0, 1};
  const Tensor rows = values.transpose(order).contiguous();
  Tensor scales =
      Tensor::uninitialized(DType::F32, {rows.shape()[0], rows.shape()[1] / form.block});
  const std::span<float> all = scales.mutable_values<float>();
  parallel_for(std::ssize(all), 64, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      all[i] = best_block_scale(rows.values<float>().subspan(i * form.block, form.block));
  });
  const auto fits_f16 = [](float scale) { return std::abs(scale) < 6e4F; };
  const bool is_tiny =
      std::ranges::all_of(all, [](float scale) { return std::abs(scale) < 1e-3F; });
  return scales.transpose(order)
      .cast(!is_tiny && std::ranges::all_of(all, fits_f16) ? DType::F16 : DType::F32)
      .contiguous();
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
  const bool is_known = is_quantized() ? (steps->bits == 8 && dtype == DType::I8) ||
                                             (steps->bits == 4 && dtype == DType::U8)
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
  form.scales =
      form.block > 0 ? block_scales(values, form) : computed([&](FunctionBuilder& builder) {
        return channel_scales(builder.constant(values), form.axis);
      });
  const Tensor integers = computed([&](FunctionBuilder& builder) {
    const Value scales = cast(builder.constant(form.scales), DType::F32);
    return quantize(builder.constant(values), scaling_of(form, where(equal(scales, 0), 1, scales)),
                    DType::I8, static_cast<int>(form.bits));
  });
  return {form.bits == 4 ? pack_nibbles(integers) : integers, true, form};
}

}  // namespace weft::internal
