#include "weft/graph/vertices/layers.h"

#include <cmath>
#include <limits>

namespace weft::internal {

void require_count(std::string_view setting, int64_t value) {
  if (value < 1) throw InvalidArgument(setting, " must be at least 1, not ", value);
  if (value > std::numeric_limits<int32_t>::max())
    throw InvalidArgument(setting, " is too large: ", value);
}

void require_sequence(Value x) {
  if (x.rank() != 3) throw InvalidArgument("it takes [batch,time,features]");
}

void refuse_mask(Value x) {
  if (x.mask()) throw Unsupported("it cannot keep the mask of its input; put a DropMask before it");
}

std::optional<Value> declare_bias(VertexContext& context, bool wanted, int64_t count, Value weight,
                                  const Initializer& initializer) {
  if (!wanted) return std::nullopt;
  const double bound = 1 / std::sqrt(shape_of(weight).with_size(0, 1).num_elements());
  const bool is_default = initializer.kind == Initializer::Kind::FanInUniform;
  return context.parameter(
      "bias", {count}, is_default ? Initializer::uniform(-bound, bound) : Initializer::constant(0));
}

Value apply_activation(VertexContext& context, Value x, Activation activation) {
  const bool spans_features =
      activation == Activation::Softmax || activation == Activation::LogSoftmax;
  if (spans_features && x.rank() == 2 && (has_steps(x.type()) || x.mask())) {
    // With one number per step, the features are the steps.
    context.require_whole_sequence();
    return fill_masked(activate(fill_masked(x, kForbidden), activation).with_mask(x.mask()));
  }
  if (activation != Activation::RandomizedRelu || !context.training())
    return activate(x, activation);
  const Value slope = context.random_uniform(sizes_of(x)) * (1.0 / 3 - 1.0 / 8) + 1.0 / 8;
  return where(x > 0, x, x * slope);
}

Value spread_mask(Value mask, Value x) {
  SizeList sizes = sizes_of(mask);
  sizes.resize(x.rank(), 1);
  return reshape(mask, sizes);
}

Value fill_masked(Value x, double fill) {
  return x.mask() ? where(spread_mask(*x.mask(), x), x, fill) : x;
}

Value mask_or_ones(Value x) {
  return broadcast_to(x.mask().value_or(constant(x, Tensor::scalar(true))),
                      {size_of(x, 0), size_of(x, 1)});
}

std::optional<Value> slide_mask(Value x, Value y, const Extent& kernel, const Window& window,
                                bool ceil_mode) {
  if (!x.mask()) return std::nullopt;
  if (x.rank() != 3) refuse_mask(x);
  const int64_t stride = window.stride.values[0];
  if ((window.padding.mode == Padding::Same || window.padding.mode == Padding::SameLower) &&
      stride > 1) {
    throw Unsupported(
        "Same padding with a stride depends on each sequence's length; give the padding in cells");
  }
  // A window exists if the step this far past its position does.
  int64_t reach = 0;
  if (window.padding.mode == Padding::Valid) {
    const int64_t before = window.padding.before.values[0];
    reach = (kernel.values[0] - 1) * window.dilation.values[0] - before -
            window.padding.after.values[0];
    if (ceil_mode) reach = std::max(reach - (stride - 1), -before);
  } else if (ceil_mode && stride > 1) {
    refuse_mask(x);
  }
  const auto sample = [&](int64_t shift) {
    const Value padded = pad_axis(mask_or_ones(x), 1, std::max<int64_t>(-shift, 0), 0, 1);
    return slice(slice(padded, 1, std::max<int64_t>(shift, 0), kToEnd, stride), 1, 0,
                 size_of(y, 1));
  };
  if (reach == 0 && stride == 1) return x.mask();
  return reach > 0 ? sample(0) & sample(reach) : sample(reach);
}

}  // namespace weft::internal
