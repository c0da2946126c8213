#include "weft/ops/cpu/copy.h"

#include <array>

namespace weft::internal {

StridedCopy::StridedCopy(const Layout& from, const Layout& to, int64_t from_offset,
                         int64_t to_offset)
    : nest_(to.shape, std::array{LoopNest::Operand{to.dtype, to.strides},
                                 LoopNest::Operand{from.dtype, from.strides}}),
      copy_(find_copy(to.dtype, from.dtype)),
      from_bytes_(from_offset * element_bytes(from.dtype)),
      to_bytes_(to_offset * element_bytes(to.dtype)) {}

void StridedCopy::run(const void* from, void* to) const {
  const std::array<void*, 2> data = {static_cast<char*>(to) + to_bytes_,
                                     static_cast<char*>(const_cast<void*>(from)) + from_bytes_};
  nest_.run(copy_, data);
}

}  // namespace weft::internal
