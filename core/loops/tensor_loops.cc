#include "weft/core/loops/tensor_loops.h"

#include <algorithm>
#include <array>
#include <forward_list>

#include "weft/core/error.h"
#include "weft/core/loops/strides.h"

namespace weft::internal {
namespace {

struct AddressRange {
  intptr_t begin;
  intptr_t end;
};

AddressRange addresses_of(const Tensor& tensor) {
  // The other axes of an empty tensor may reach past any address.
  if (std::ranges::count(tensor.shape(), 0) > 0) return {0, 0};
  const int64_t bytes = element_bytes(tensor.dtype());
  const auto first = reinterpret_cast<intptr_t>(tensor.data());
  AddressRange range{first, first + bytes};
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t size = tensor.shape().sizes()[axis];
    const int64_t reach = (size - 1) * tensor.strides()[axis] * bytes;
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

bool is_same_view(const Tensor& left, const Tensor& right) {
  return left.data() == right.data() && left.dtype() == right.dtype() &&
         left.shape() == right.shape() && left.strides() == right.strides();
}

bool needs_copy(const Tensor& source, const Tensor& destination) {
  return may_overlap(source, destination) && !is_same_view(source, destination);
}

/// A small contiguous destination is one block if it is a matrix, or if every source is like it or
/// a scalar. Planning a LoopNest would take longer than doing the work.
bool run_as_one_block(BlockFunction function, Tensor& destination,
                      std::initializer_list<const Tensor*> sources) {
  const Shape& shape = destination.shape();
  const int64_t count = shape.num_elements();
  if (count == 0 || count > kLoopGrain || !destination.is_contiguous()) return false;
  bool is_flat = true;
  for (const Tensor* source : sources) {
    if (needs_copy(*source, destination)) return false;
    is_flat &= source->rank() == 0 || (source->shape() == shape && source->is_contiguous());
  }
  if (!is_flat && shape.rank() != 2) return false;

  const int64_t columns = is_flat ? count : shape.sizes()[1];
  Block block{count / columns, columns, {{{destination.mutable_data(), columns, 1}}}};
  Block::Operand* operand = block.operands.data();
  for (const Tensor* source : sources) {
    *++operand = {const_cast<void*>(source->data()), 0, source->rank() == 0 ? 0 : 1};
    if (is_flat) continue;
    const Strides strides = broadcast_strides(source->shape(), source->strides(), shape);
    *operand = {operand->data, strides[0], strides[1]};
  }
  function(block);
  return true;
}

}  // namespace

bool may_overlap(const Tensor& left, const Tensor& right) {
  const AddressRange first = addresses_of(left);
  const AddressRange second = addresses_of(right);
  return first.begin < second.end && second.begin < first.end;
}

void run_loop(BlockFunction function, Tensor& destination,
              std::initializer_list<const Tensor*> sources) {
  if (run_as_one_block(function, destination, sources)) return;
  const Shape& shape = destination.shape();
  if (repeats_elements(shape, destination.strides())) {
    throw InvalidArgument("cannot write to a broadcast view of ", describe(destination),
                          ", whose elements repeat; write to a copy");
  }
  std::array<void*, kMaxOperands> data{destination.mutable_data()};
  std::array<LoopNest::Operand, kMaxOperands> operands{
      {{destination.dtype(), destination.strides()}}};
  size_t count = 1;
  std::forward_list<Tensor> copies;
  for (const Tensor* source : sources) {
    if (needs_copy(*source, destination)) {
      source = &copies.emplace_front(source->clone());
    }
    data[count] = const_cast<void*>(source->data());
    operands[count++] = {source->dtype(),
                         broadcast_strides(source->shape(), source->strides(), shape)};
  }
  LoopNest(shape, std::span(operands).first(count)).run(function, data);
}

}  // namespace weft::internal
