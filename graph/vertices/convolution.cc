#include "weft/graph/vertices/convolution.h"

#include "weft/graph/vertices/layers.h"

namespace weft {

using namespace internal;

namespace {

/// [first, second / groups, kernel...], for `axes` spatial axes.
Shape weight_shape(int64_t first, int64_t second, int64_t groups, const Extent& kernel, int axes) {
  require_count("channels", first);
  require_count("channels", second);
  require_count("groups", groups);
  if (first % groups != 0 || second % groups != 0) {
    throw InvalidArgument(groups, " groups do not divide both ", first, " and ", second,
                          " channels");
  }
  AxisVector sizes = {first, second / groups};
  for (const int64_t size : kernel.expand(axes, "kernel", 1)) sizes.push_back(size);
  return Shape(sizes);
}

}  // namespace

template <int kAxes>
Value Conv<kAxes>::build(VertexContext& context, Value x) const {
  if (kAxes == 1) context.require_whole_sequence();
  const Window window{stride, padding, dilation};
  const Value y = with_channels_first(fill_masked(x), kAxes, [&](Value input) {
    const Shape shape = weight_shape(channels, input.fixed_size(1), groups, kernel, kAxes);
    const Value weight = context.parameter("weight", shape, initializer);
    return convolve(input, weight, declare_bias(context, bias, channels, weight, initializer),
                    window, groups);
  });
  return apply_activation(context, y, activation).with_mask(slide_mask(x, y, kernel, window));
}

template <int kAxes>
Value ConvTranspose<kAxes>::build(VertexContext& context, Value x) const {
  if (kAxes == 1) context.require_whole_sequence();
  refuse_mask(x);
  const Value y = with_channels_first(x, kAxes, [&](Value input) {
    const Shape shape = weight_shape(input.fixed_size(1), channels, groups, kernel, kAxes);
    const Value weight = context.parameter("weight", shape, initializer);
    return convolve_transposed(input, weight,
                               declare_bias(context, bias, channels, weight, initializer),
                               {stride, padding, dilation}, groups, output_padding);
  });
  return apply_activation(context, y, activation);
}

template struct Conv<1>;
template struct Conv<2>;
template struct Conv<3>;
template struct ConvTranspose<1>;
template struct ConvTranspose<2>;
template struct ConvTranspose<3>;

Value DepthwiseConv2d::build(VertexContext& context, Value x) const {
  require_count("multiplier", multiplier);
  const int64_t groups = x.fixed_size(1);
  require_count("channels", groups);
  return Conv2d{groups * multiplier, kernel, stride,     padding, dilation, groups,
                activation,          bias,   initializer}
      .build(context, x);
}

Value SeparableConv2d::build(VertexContext& context, Value x) const {
  const DepthwiseConv2d depthwise{
      kernel, stride, padding, dilation, multiplier, Activation::Identity, false, initializer};
  const Conv2d pointwise{.channels = channels,
                         .kernel = 1,
                         .activation = activation,
                         .bias = bias,
                         .initializer = initializer};
  return context.nest("pointwise", pointwise, context.nest("depthwise", depthwise, x));
}

}  // namespace weft
