// One convolution in oneDNN's terms, for each of its three passes.
#pragma once

#include "weft/ops/attributes.h"
#include "weft/ops/onednn/glue.h"

namespace weft::internal {

class ConvolutionGeometry {
 public:
  /// Makes both activations channels-last. `operands` is the type that is multiplied; `x` and `y`
  /// keep their own, since a gradient that is written is always f32.
  ConvolutionGeometry(Layout& x, const Shape& weight, Layout& y, const Attributes& attributes,
                      DataType operands = DataType::f32);

  // Each is empty if oneDNN has no such kernel, and leaves the weight's arrangement to it.

  dnnl::convolution_forward::primitive_desc forward(dnnl::prop_kind kind, const MemoryDesc& bias,
                                                    const dnnl::primitive_attr& attributes) const;
  dnnl::convolution_backward_data::primitive_desc backward_data() const;
  dnnl::convolution_backward_weights::primitive_desc backward_weights() const;

  MemoryDesc source;
  MemoryDesc destination;

 private:
  template <typename Pass>
  typename Pass::primitive_desc backward(DataType weight_type) const;

  DataType operands_;
  Dims weight_;
  Dims strides_;
  Dims gaps_;
  Dims before_;
  Dims after_;
};

}  // namespace weft::internal
