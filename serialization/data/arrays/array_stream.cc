#include "weft/serialization/data/arrays/array_stream.h"

#include <algorithm>

namespace weft::internal {

ArrayStream::ArrayStream(std::unique_ptr<Input> input, const ArrayLayout& layout, std::string place)
    : input_(std::move(input)), layout_(layout), place_(std::move(place)) {
  input_->require(stored_bytes(dtype(), shape()), join_text("the elements of ", dtype(), shape()));
}

const ArrayLayout& ArrayStream::layout() const {
  if (refusal_) std::rethrow_exception(refusal_);
  return layout_;
}

Tensor ArrayStream::read_all() {
  if (!layout_.is_fortran_order) return read(shape(), true);
  // Elements in Fortran order are the row-major elements of the transposed array.
  AxisVector sizes = shape().sizes();
  std::ranges::reverse(sizes);
  AxisVector reversed_axes;
  for (int axis = shape().rank() - 1; axis >= 0; --axis) reversed_axes.push_back(axis);
  return read(Shape(sizes), true).transpose(reversed_axes).contiguous();
}

Tensor ArrayStream::read_rows(int64_t most) {
  const int64_t first = next_row_;
  next_row_ += std::min(most, shape()[0] - first);
  if (!layout_.is_fortran_order) {
    return read(shape().with_size(0, next_row_ - first), next_row_ == shape()[0]);
  }
  if (!whole_) whole_ = read_all();
  return whole_->rows(first, next_row_);
}

Tensor ArrayStream::read(const Shape& part, bool is_last) {
  return with_context([&] { return place_; },
                      [&] {
                        Tensor tensor = input_->read_tensor(dtype(), part, layout_.order);
                        if (is_last) input_->require_end(join_text(dtype(), shape()));
                        return tensor;
                      });
}

std::vector<NamedArray> open_arrays(const std::filesystem::path& path) {
  const FileKind kind = file_kind(path);
  if (kind == FileKind::Zip) return open_npz_file(path);
  std::vector<NamedArray> arrays;
  arrays.push_back({"", kind == FileKind::Npy ? open_npy_file(path) : open_idx_file(path)});
  return arrays;
}

}  // namespace weft::internal
