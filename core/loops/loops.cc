#include "weft/core/loops/loops.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>

#include "weft/core/error.h"
#include "weft/core/loops/strides.h"
#include "weft/core/system/threads.h"

namespace weft::internal {
namespace {

/// Threads meet at multiples of this many elements, so that they share no cache line.
constexpr int64_t kShareStep = 64;

/// The axis along which a source's elements lie closest together, the last if there is a tie.
size_t fastest_axis(const Strides& strides) {
  size_t fastest = strides.size() - 1;
  for (size_t axis = fastest; axis-- > 0;) {
    if (strides[axis] != 0 && std::abs(strides[axis]) < std::abs(strides[fastest])) fastest = axis;
  }
  return fastest;
}

}  // namespace

LoopNest::LoopNest(const Shape& shape, std::span<const Operand> operands)
    : num_operands_(static_cast<int>(operands.size())) {
  const auto walked = std::span(operands_).first(num_operands_);
  for (const int64_t axis : axes_by_stride(shape, operands[0].strides)) {
    const int64_t size = shape.sizes()[axis];
    bool merges = !sizes_.empty();
    for (int i = 0; merges && i < num_operands_; ++i) {
      merges = walked[i].strides.back() == operands[i].strides[axis] * size;
    }
    if (!merges) {
      sizes_.push_back(1);
      for (Operand& operand : walked) operand.strides.push_back(0);
    }
    sizes_.back() *= size;
    for (int i = 0; i < num_operands_; ++i) walked[i].strides.back() = operands[i].strides[axis];
  }
  for (int i = 0; i < num_operands_; ++i) walked[i].dtype = operands[i].dtype;

  // The last two axes are the block's rows and columns.
  while (sizes_.size() < 2) {
    for (Operand& operand : walked) operand.strides.insert(0, sizes_.empty() ? 1 : 0);
    sizes_.insert(0, 1);
  }
  // With a transposed source's fastest axis as the rows, a block uses whole cache lines of it.
  const size_t rows_axis = sizes_.size() - 2;
  for (const Operand& source : walked.subspan(1)) {
    const size_t axis = fastest_axis(source.strides);
    if (axis >= rows_axis) continue;
    std::swap(sizes_[axis], sizes_[rows_axis]);
    for (Operand& operand : walked) std::swap(operand.strides[axis], operand.strides[rows_axis]);
    break;
  }
}

void LoopNest::run(BlockFunction function, std::span<void* const> data) const {
  int64_t total = 1;
  for (const int64_t size : sizes_) total *= size;
  if (total < 2 * kLoopGrain) return run_range(function, data, 0, total);
  parallel_for((total + kShareStep - 1) / kShareStep, kLoopGrain / kShareStep,
               [&](int64_t begin, int64_t end) {
                 run_range(function, data, begin * kShareStep, std::min(end * kShareStep, total));
               });
}

void LoopNest::run_range(BlockFunction function, std::span<void* const> data, int64_t begin,
                         int64_t end) const {
  const size_t rows_axis = sizes_.size() - 2;
  const int64_t rows = sizes_[rows_axis];
  const int64_t columns = sizes_.back();
  Block block;
  for (int64_t next = begin; next < end; next += block.rows * block.columns) {
    const AxisVector at = coordinates_of(next, sizes_);
    const bool whole_rows = at.back() == 0 && end - next >= columns;
    block.rows = whole_rows ? std::min(rows - at[rows_axis], (end - next) / columns) : 1;
    block.columns = std::min(columns - at.back(), end - next);
    for (int i = 0; i < num_operands_; ++i) {
      const Strides& strides = operands_[i].strides;
      const int64_t offset = offset_of(at, strides) * element_bytes(operands_[i].dtype);
      block.operands[i] = {static_cast<std::byte*>(data[i]) + offset, strides[rows_axis],
                           strides.back()};
    }
    function(block);
  }
}

Strides broadcast_strides(const Shape& shape, const Strides& strides, const Shape& target) {
  target.num_elements();  // Refuses unknown sizes, and a product that overflows.
  const int added = target.rank() - shape.rank();
  Strides result = Strides::filled(target.rank(), 0);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = shape.sizes()[axis];
    if (added >= 0 && size == target.sizes()[added + axis]) {
      result[added + axis] = strides[axis];
    } else if (added < 0 || size != 1) {
      throw InvalidArgument("shape ", shape, " does not broadcast to ", target);
    }
  }
  return result;
}

}  // namespace weft::internal
