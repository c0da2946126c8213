#include "weft/core/array/dimensions.h"

#include <algorithm>

#include "weft/core/error.h"
#include "weft/core/loops/loops.h"
#include "weft/core/loops/strides.h"

namespace weft {
namespace {

Shape shape_of(std::span<const Dimension> axes) {
  AxisVector sizes;
  for (const Dimension& axis : axes) sizes.push_back(axis.num_elements());
  return Shape(sizes);
}

bool keeps_everything(const Index& index) {
  return index.kind == Index::Kind::Slice && !index.begin && !index.end && index.stride == 1;
}

/// How many axes an ellipsis among `indices` stands for.
int64_t spare_axes(std::span<const Index> indices, const Shape& shape) {
  const int64_t ellipses = std::ranges::count(indices, Index::Kind::Ellipsis, &Index::kind);
  if (ellipses > 1) throw InvalidArgument("a slice may have one ellipsis, but has ", ellipses);
  const int64_t used = std::ssize(indices) - ellipses -
                       std::ranges::count(indices, Index::Kind::NewAxis, &Index::kind);
  if (used > shape.rank()) throw OutOfRange("shape ", shape, " cannot take ", used, " indices");
  return shape.rank() - used;
}

}  // namespace

Dimensions::Dimensions(const Shape& shape) : Dimensions(shape, row_major_strides(shape)) {}

Dimensions::Dimensions(const Shape& shape, const Strides& strides, int64_t offset)
    : offset_(offset), shape_(shape), num_elements_(shape.num_elements()) {
  axes_.reserve(strides.size());
  int64_t element_size = num_elements_;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = shape.sizes()[axis];
    element_size =
        size == 0 ? shape.sub_shape(axis + 1, shape.rank()).num_elements() : element_size / size;
    Dimension& dimension = axes_.emplace_back(size, element_size);
    dimension.stride_ = strides[axis];
    dimension.is_segmented_ = num_elements_ > 0 && size > 1 && strides[axis] != element_size;
    is_contiguous_ &= !dimension.is_segmented_;
  }
}

Dimensions::Dimensions(std::vector<Dimension> axes, int64_t offset)
    : axes_(std::move(axes)),
      offset_(offset),
      shape_(shape_of(axes_)),
      num_elements_(shape_.num_elements()) {
  const std::optional<Strides> spacing = strides();
  is_contiguous_ = spacing && internal::is_row_major(shape_, *spacing);
}

const Dimension& Dimensions::operator[](int64_t axis) const {
  return axes_[normalize_axis(axis, shape_.rank())];
}

std::optional<Strides> Dimensions::strides() const {
  Strides strides = shape_.sizes();
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    if (axes_[axis].table_) return std::nullopt;
    strides[axis] = axes_[axis].stride_;
  }
  return strides;
}

void Dimensions::refuse(std::span<const int64_t> coordinates) const {
  if (coordinates.size() < axes_.size()) {
    throw InvalidArgument("an element of shape ", shape_, " needs ", axes_.size(),
                          " coordinates, but has ", coordinates);
  }
  throw OutOfRange("the coordinates ", coordinates, " are out of range for shape ", shape_);
}

AxisVector Dimensions::coordinates_of(int64_t index) const {
  return internal::coordinates_of(index, shape_.sizes());
}

Dimensions::Run Dimensions::run_at(int64_t index) const {
  if (index < 0 || index >= num_elements_) return {};
  if (is_contiguous_) {
    int64_t first = offset_;
    for (const Dimension& axis : axes_) first += axis.position_of(0);
    return {first + index, num_elements_ - index, 1};
  }
  const AxisVector coordinates = coordinates_of(index);
  const Dimension& last = axes_.back();
  return {position_of(coordinates), last.table_ ? 1 : last.num_elements_ - coordinates.back(),
          last.stride_};
}

Dimensions Dimensions::sub_array(int depth, int64_t index) const {
  int64_t offset = offset_;
  for (int axis = depth - 1; axis >= 0; --axis) {
    const int64_t size = std::max<int64_t>(axes_[axis].num_elements_, 1);
    offset += axes_[axis].position_of(axis == 0 ? index : index % size);
    index /= size;
  }
  return {{axes_.begin() + depth, axes_.end()}, offset};
}

Dimensions Dimensions::slice(std::span<const Index> indices) const {
  const int64_t spare = spare_axes(indices, shape_);
  std::vector<Dimension> kept;
  kept.reserve(axes_.size() + indices.size());
  int64_t offset = offset_;
  auto next = axes_.begin();
  const auto place = [&] { return join_text("axis ", next - axes_.begin(), " of ", shape_); };
  for (const Index& index : indices) {
    if (index.kind == Index::Kind::Ellipsis) {
      kept.insert(kept.end(), next, next + spare);
      next += spare;
      continue;
    }
    if (index.kind == Index::Kind::NewAxis) {
      const int64_t whole = axes_.empty() ? 1 : axes_[0].num_elements_ * axes_[0].element_size_;
      kept.emplace_back(1, next == axes_.begin() ? whole : next[-1].element_size_);
      continue;
    }
    Dimension indexed = keeps_everything(index)
                            ? *next
                            : with_context(place, [&] { return next->with_index(index); });
    ++next;
    if (index.kind != Index::Kind::At) {
      kept.push_back(std::move(indexed));
    } else if (kept.empty()) {
      offset += indexed.position_of(0);
    } else {
      kept.back().shift_ += indexed.position_of(0);
      kept.back().element_size_ = indexed.element_size_;
      kept.back().is_segmented_ = true;
    }
  }
  kept.insert(kept.end(), next, axes_.end());
  return {std::move(kept), offset};
}

Dimensions Dimensions::transpose(const AxisVector& order) const {
  std::vector<Dimension> moved;
  moved.reserve(axes_.size());
  for (const int64_t axis : internal::normalize_permutation(order, shape_.rank())) {
    const bool stays = axis == std::ssize(moved);
    moved.emplace_back(axes_[axis]).is_segmented_ |= !stays;
  }
  return {std::move(moved), offset_};
}

Dimensions Dimensions::transpose() const {
  AxisVector order;
  for (int axis = shape_.rank() - 1; axis >= 0; --axis) order.push_back(axis);
  return transpose(order);
}

Dimensions Dimensions::broadcast_to(const Shape& shape) const {
  const Strides moves =
      internal::broadcast_strides(shape_, Strides::filled(axes_.size(), 1), shape);
  std::vector<Dimension> axes(moves.size() - axes_.size(), Dimension(1, num_elements_));
  axes.insert(axes.end(), axes_.begin(), axes_.end());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (moves[axis] == 0) axes[axis] = axes[axis].spaced(0, shape.sizes()[axis], 0);
  }
  return {std::move(axes), offset_};
}

Dimensions Dimensions::squeeze(std::optional<int64_t> axis) const {
  std::vector<Index> indices;
  for (const int64_t size : shape_) indices.push_back(!axis && size == 1 ? at(0) : all());
  if (axis) {
    if (shape_[*axis] != 1) {
      throw InvalidArgument("cannot squeeze axis ", *axis, " of ", shape_, ", whose size is not 1");
    }
    indices[normalize_axis(*axis, shape_.rank())] = at(0);
  }
  return slice(indices);
}

Dimensions Dimensions::unsqueeze(int64_t axis) const {
  std::vector<Index> indices(normalize_axis(axis, shape_.rank() + 1), all());
  indices.push_back(new_axis());
  return slice(indices);
}

std::optional<Dimensions> Dimensions::reshape(const Shape& pattern) const {
  const Shape shape = internal::completed(pattern, shape_);
  if (shape == shape_) return *this;
  const std::optional<Strides> spacing = strides();
  // Asked even for a view with a table, so that a wrong shape is refused before anything is copied.
  const std::optional<Strides> reshaped =
      internal::reshaped_strides(shape_, spacing.value_or(row_major_strides(shape_)), shape);
  if (!spacing || !reshaped) return std::nullopt;
  return Dimensions(shape, *reshaped, run_at(0).position);
}

}  // namespace weft
