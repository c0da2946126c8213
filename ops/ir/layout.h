// Layout: where a tensor's elements lie in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "weft/core/tensor.h"

namespace weft::internal {

/// An arrangement that only the kernel which asked for it understands.
class Packing {
 public:
  virtual ~Packing() = default;
  virtual int64_t bytes() const = 0;
  virtual bool equals(const Packing& other) const = 0;

  /// Gives the elements back bit for bit, in any layout. Empty if the packing cannot.
  std::function<Tensor(const float* packed)> unpack;
};

struct Layout {
  DType dtype = DType::F32;
  Shape shape;
  /// Never negative, and meaningless when there is a packing.
  Strides strides;
  std::shared_ptr<const Packing> packing;

  static Layout row_major(DType dtype, const Shape& shape);
  /// Dense, with `order` listing the axes from the outermost to the innermost.
  static Layout ordered(DType dtype, const Shape& shape, const AxisVector& order);
  static Layout of(const Tensor& tensor);

  Layout as_row_major() const { return row_major(dtype, shape); }
  /// Row-major, except that `axis` varies fastest.
  Layout with_innermost(int64_t axis) const;
  Layout channels_last() const { return with_innermost(1); }
  /// Some of the channels of a channels-last image that has `pitch` of them.
  Layout with_pitch(int64_t pitch) const;
  /// The elements from one cell to the next, if the layout is of that kind.
  std::optional<int64_t> pitch() const;
  /// The same memory under another shape, if strides can express that.
  std::optional<Layout> reshaped(const Shape& target) const;
  Layout transposed(const AxisVector& order) const;
  Layout broadcast_to(const Shape& target) const;

  /// The axes from the outermost to the innermost.
  AxisVector order() const;
  /// Whether the elements fill their span of memory, each once, in some order of the axes.
  bool is_dense() const;
  /// Whether a stride of zero repeats elements.
  bool is_broadcast() const;
  /// The memory it spans.
  int64_t bytes() const;

  /// Whether both put every element at the same place.
  friend bool operator==(const Layout& left, const Layout& right);
};

/// Such as "f32[8,3,4,4] strides [48,1,12,3]".
std::string to_string(const Layout& layout);

}  // namespace weft::internal
