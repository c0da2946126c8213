// Dimension: how one axis of a view finds its elements.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "weft/core/array/index.h"

namespace weft {

/// Maps a coordinate to a position in memory. Everything here counts elements, not bytes.
class Dimension {
 public:
  /// An axis of a dense array, along which each step skips `element_size` elements.
  Dimension(int64_t num_elements, int64_t element_size)
      : num_elements_(num_elements),
        element_size_(element_size),
        physical_size_(num_elements * element_size),
        stride_(element_size) {}

  int64_t num_elements() const { return num_elements_; }
  /// The size of the sub-array at one coordinate, in the array that the view was made from.
  int64_t element_size() const { return element_size_; }
  /// The size of the whole axis in that array. Indexing does not shrink it.
  int64_t physical_size() const { return physical_size_; }
  /// Whether an index or a change of order has touched the axis, so that it may have gaps.
  bool is_segmented() const { return is_segmented_; }
  /// The distance between neighbours. Empty if a table lists their positions, as after `seq`.
  std::optional<int64_t> stride() const { return table_ ? std::nullopt : std::optional(stride_); }

  /// Throws OutOfRange unless 0 <= coordinate < num_elements().
  int64_t position_of(int64_t coordinate) const {
    if (coordinate < 0 || coordinate >= num_elements_) refuse(coordinate);
    const int64_t place = start_ + coordinate * stride_;
    return shift_ + (table_ ? (*table_)[place] : place);
  }

  /// What `index` keeps of this axis; `at` keeps it with size 1. Only `seq` and `hyperslab` take
  /// time that grows with their length. Throws Unsupported for `new_axis` and `ellipsis`.
  Dimension with_index(const Index& index) const;

  /// Compares only their numbers of elements.
  friend bool operator==(const Dimension& left, const Dimension& right) {
    return left.num_elements_ == right.num_elements_;
  }

 private:
  friend class Dimensions;

  [[noreturn]] void refuse(int64_t coordinate) const;
  /// A negative `position` counts from the end.
  int64_t coordinate_of(int64_t position) const;
  Dimension sliced(const Index& index) const;
  Dimension spaced(int64_t first, int64_t count, int64_t step) const;
  Dimension listed(std::vector<int64_t> coordinates) const;
  Dimension blocked(const Index& hyperslab) const;

  int64_t num_elements_;
  int64_t element_size_;
  int64_t physical_size_;
  /// These two lead to a position, or to an entry of the table if there is one.
  int64_t start_ = 0;
  int64_t stride_;
  /// What the removed axes after this one contribute.
  int64_t shift_ = 0;
  std::shared_ptr<const std::vector<int64_t>> table_;
  bool is_segmented_ = false;
};

}  // namespace weft
