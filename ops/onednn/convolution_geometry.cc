#include "weft/ops/onednn/convolution_geometry.h"

#include <array>

#include "weft/ops/ir/sliding.h"

namespace weft::internal {
namespace {

using Tag = dnnl::memory::format_tag;

constexpr auto kDirect = dnnl::algorithm::convolution_direct;

MemoryDesc channels_last(const Dims& dims, DataType type) {
  return {dims, type, std::array{Tag::nwc, Tag::nhwc, Tag::ndhwc}[dims.size() - 3]};
}

MemoryDesc arrange_channels_last(Layout& layout) {
  layout = layout.channels_last();
  return channels_last(dims_of(layout.shape), data_type(layout));
}

}  // namespace

ConvolutionGeometry::ConvolutionGeometry(Layout& x, const Shape& weight, Layout& y,
                                         const Attributes& attributes, DataType operands)
    : source(arrange_channels_last(x)),
      destination(arrange_channels_last(y)),
      operands_(operands),
      weight_(dims_of(weight)) {
  if (const int64_t groups = attributes.integer("groups"); groups > 1) {
    weight_[0] /= groups;
    weight_.insert(weight_.begin(), groups);
  }
  for (const SlidingAxis& axis :
       slide(to_sizes(x.shape), {weight.begin() + 2, weight.end()}, attributes)) {
    strides_.push_back(axis.stride);
    gaps_.push_back(axis.dilation - 1);
    before_.push_back(axis.before);
    after_.push_back(axis.after);
  }
}

dnnl::convolution_forward::primitive_desc ConvolutionGeometry::forward(
    dnnl::prop_kind kind, const MemoryDesc& bias, const dnnl::primitive_attr& attributes) const {
  // As a backward pass's hint, it must not take the type of a gradient in the source's place.
  const MemoryDesc input = channels_last(source.get_dims(), operands_);
  const MemoryDesc weights(weight_, operands_ == DataType::u8 ? DataType::s8 : operands_, Tag::any);
  return {engine(), kind,  kDirect, input,  weights,    bias, destination,
          strides_, gaps_, before_, after_, attributes, true};
}

template <typename Pass>
typename Pass::primitive_desc ConvolutionGeometry::backward(DataType weight_type) const {
  const dnnl::primitive_attr attributes = primitive_attributes();
  const auto hint = forward(dnnl::prop_kind::forward_training, {}, attributes);
  if (!hint) return {};
  const MemoryDesc weights(weight_, weight_type, Tag::any);
  return {engine(), kDirect, source, weights, destination, strides_,
          gaps_,    before_, after_, hint,    attributes,  true};
}

dnnl::convolution_backward_data::primitive_desc ConvolutionGeometry::backward_data() const {
  return backward<dnnl::convolution_backward_data>(operands_);
}

dnnl::convolution_backward_weights::primitive_desc ConvolutionGeometry::backward_weights() const {
  return backward<dnnl::convolution_backward_weights>(DataType::f32);
}

}  // namespace weft::internal
