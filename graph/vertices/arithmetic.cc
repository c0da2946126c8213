#include "weft/graph/vertices/arithmetic.h"

#include <algorithm>

#include "weft/graph/vertices/layers.h"
#include "weft/ops/families/quantization.h"

namespace weft {

using namespace internal;

Value ToFloat::build(VertexContext&, Value x) const { return cast(x, DType::F32); }

Value Scale::build(VertexContext&, Value x) const { return x * factor; }

Value Shift::build(VertexContext&, Value x) const { return x + offset; }

Value Rounding::build(VertexContext&, Value x) const {
  require_scales(Tensor::scalar(scale), false);
  if (zero < 0 || zero > 255) throw InvalidArgument("zero must lie in 0..255, not ", zero);
  const Scaling scaling{scalar_like(x, scale), scalar_like(x, static_cast<double>(zero))};
  return dequantize(quantize(x, scaling, DType::U8), scaling);
}

Value L2Distance::build(VertexContext& context, Value a, Value b) const {
  require_rank(a.type(), 2);
  require_epsilon({{"epsilon", epsilon}});
  if (has_steps(a.type())) context.require_whole_sequence();
  const Value difference =
      fill_masked(a) - expect_sizes(fill_masked(b), sizes_of(a), "the second input");
  const Value squares = unsqueeze(sum(square(difference), axes_except(a, 0)), 1);
  // The slope of the square root is infinite at zero, so the gradient must not reach it there.
  const double least = epsilon * epsilon;
  return where(squares > least, sqrt(maximum(squares, least)), sqrt(stop_gradient(squares)))
      .with_mask({});
}

Value L2Normalize::build(VertexContext& context, Value x) const {
  require_rank(x.type(), 2);
  require_epsilon({{"epsilon", epsilon}});
  const std::vector<int64_t> chosen = axes.empty() ? axes_except(x, 0) : axes;
  const auto is_time = [&](int64_t axis) {
    return has_steps(x.type()) && normalize_axis(axis, x.rank()) == 1;
  };
  if (std::ranges::any_of(chosen, is_time)) context.require_whole_sequence();
  const Value present = fill_masked(x);
  return present / sqrt(maximum(sum(square(present), chosen, true), epsilon * epsilon));
}

}  // namespace weft
