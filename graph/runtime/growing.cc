#include "weft/graph/runtime/growing.h"

#include <algorithm>
#include <atomic>

#include "weft/core/error.h"
#include "weft/core/system/memory_limit.h"

namespace weft::internal {
namespace {

/// The deleter of the views of a cache, by which they are told from other tensors.
struct Room {
  void operator()(void* /*start*/) const {}

  Tensor memory;
  /// The rows that some view shows.
  std::shared_ptr<std::atomic<int64_t>> taken;
};

Tensor first_rows(const Tensor& memory, int64_t rows, std::shared_ptr<void> owner) {
  return Tensor::view(memory.dtype(), memory.shape().with_size(-2, rows), memory.strides(),
                      const_cast<void*>(memory.data()), std::move(owner));
}

}  // namespace

bool has_room(const Tensor& tensor) { return std::get_deleter<Room>(tensor.owner()) != nullptr; }

Tensor with_one_more_row(const Tensor& past, bool keeps_room) {
  constexpr int64_t kLeastRoom = 64;
  const int64_t rows = past.shape()[-2];
  if (const Room* room = std::get_deleter<Room>(past.owner());
      keeps_room && room != nullptr && rows < room->memory.shape()[-2]) {
    if (int64_t taken = rows; room->taken->compare_exchange_strong(taken, rows + 1))
      return first_rows(room->memory, rows + 1, past.owner());
  }
  const int64_t capacity = keeps_room ? std::max(2 * rows, kLeastRoom) : rows + 1;
  Tensor memory = Tensor::uninitialized(past.dtype(), past.shape().with_size(-2, capacity));
  first_rows(memory, rows, nullptr).copy_from(past);
  if (!keeps_room) return memory;
  const Room room{memory, std::make_shared<std::atomic<int64_t>>(rows + 1)};
  return first_rows(memory, rows + 1, {memory.mutable_data(), room});
}

Rows::Rows(const Tensor& start, int64_t most_bytes)
    : dtype_(start.dtype()),
      shape_(start.shape().with_size(0, 0)),
      // Growing and the last copy each take as much again.
      most_bytes_(most_bytes > 0 ? most_bytes : memory_limit() / 3) {
  append(start);
}

void Rows::append(const Tensor& part) {
  if (shape_[0] == 0) shape_ = part.shape().with_size(0, 0);
  if (part.shape().with_size(0, shape_[0]) != shape_)
    throw InvalidArgument("a round gives ", describe(part), " after the rows ", shape_);
  if (std::ssize(bytes_) + part.num_bytes() > most_bytes_)
    throw Error("out of memory: the loop's outputs pass ", most_bytes_, " bytes");
  const Tensor dense = part.contiguous();
  const auto* const first = static_cast<const std::byte*>(dense.data());
  bytes_.insert(bytes_.end(), first, first + dense.num_bytes());
  shape_ = shape_.with_size(0, shape_[0] + part.shape()[0]);
}

Tensor Rows::all() const {
  Tensor result = Tensor::uninitialized(dtype_, shape_);
  std::ranges::copy(bytes_, static_cast<std::byte*>(result.mutable_data()));
  return result;
}

}  // namespace weft::internal
