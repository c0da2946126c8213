#include "weft/core/internal/pool.h"

namespace weft::internal {
namespace {

constexpr int64_t kChunkBytes = 32 << 20;
constexpr int64_t kLeastBytes = 16 << 10;
/// Larger tensors fill huge pages by themselves.
constexpr int64_t kMostBytes = 4 << 20;
constexpr int64_t kAlignment = 64;

}  // namespace

Tensor Pool::take(DType dtype, const Shape& shape) {
  const int64_t count = shape.num_elements();
  const int64_t size = element_bytes(dtype);
  if (count < kLeastBytes / size || count > kMostBytes / size)
    return Tensor::uninitialized(dtype, shape);
  const int64_t bytes = (count * size + kAlignment - 1) / kAlignment * kAlignment;
  // A small model is not worth a huge page.
  if ((asked_bytes_ += bytes) <= kMostBytes) return Tensor::uninitialized(dtype, shape);
  if (used_bytes_ + bytes > chunk_.num_bytes()) {
    chunk_ = Tensor::uninitialized(DType::U8, {kChunkBytes});
    used_bytes_ = 0;
  }
  void* const start = static_cast<char*>(chunk_.mutable_data()) + used_bytes_;
  used_bytes_ += bytes;
  return Tensor::view(dtype, shape, row_major_strides(shape), start, {chunk_.owner(), start});
}

}  // namespace weft::internal
