// Dimensions: where the elements of a view lie, whatever their type.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "weft/core/array/dimension.h"
#include "weft/core/shape.h"

namespace weft {

/// A base offset and one Dimension per axis. An element's position is the offset plus each
/// Dimension's `position_of` its coordinate. NdArray's methods of the same names say what the
/// transformations do.
class Dimensions {
 public:
  /// Evenly spaced elements that follow each other in row-major order.
  struct Run {
    int64_t position = 0;
    int64_t length = 0;
    int64_t stride = 0;
  };

  /// Those of a dense row-major array.
  explicit Dimensions(const Shape& shape);
  Dimensions(const Shape& shape, const Strides& strides, int64_t offset = 0);

  const Shape& shape() const { return shape_; }
  int64_t num_elements() const { return num_elements_; }
  /// A negative axis counts from the end. Throws OutOfRange.
  const Dimension& operator[](int64_t axis) const;
  int64_t offset() const { return offset_; }
  /// Empty if any axis has a table.
  std::optional<Strides> strides() const;
  bool is_contiguous() const { return is_contiguous_; }

  /// Throws InvalidArgument unless there is one coordinate per axis, and OutOfRange.
  int64_t position_of(std::span<const int64_t> coordinates) const {
    if (coordinates.size() != axes_.size()) refuse(coordinates);
    int64_t position = offset_;
    for (size_t axis = 0; axis < coordinates.size(); ++axis) {
      const int64_t coordinate = coordinates[axis];
      if (coordinate < 0 || coordinate >= axes_[axis].num_elements()) refuse(coordinates);
      position += axes_[axis].position_of(coordinate);
    }
    return position;
  }
  /// The coordinates of the element that comes `index`-th in row-major order.
  AxisVector coordinates_of(int64_t index) const;
  /// The run that begins at that element; an empty one if there is no such element.
  Run run_at(int64_t index) const;
  /// Those of the `index`-th sub-array, in row-major order, below the first `depth` axes.
  Dimensions sub_array(int depth, int64_t index) const;

  Dimensions slice(std::span<const Index> indices) const;
  Dimensions transpose(const AxisVector& order) const;
  Dimensions transpose() const;
  Dimensions broadcast_to(const Shape& shape) const;
  Dimensions squeeze(std::optional<int64_t> axis) const;
  Dimensions unsqueeze(int64_t axis) const;
  /// Empty if no view has that shape.
  std::optional<Dimensions> reshape(const Shape& pattern) const;

 private:
  Dimensions(std::vector<Dimension> axes, int64_t offset);
  [[noreturn]] void refuse(std::span<const int64_t> coordinates) const;

  std::vector<Dimension> axes_;
  int64_t offset_;
  Shape shape_;
  int64_t num_elements_;
  bool is_contiguous_ = true;
};

}  // namespace weft
