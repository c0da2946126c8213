#include "weft/ops/ir/kernel.h"

#include <algorithm>

namespace weft::internal {

size_t KernelRequest::own_inputs() const {
  return inputs.size() - std::ranges::count_if(epilogue, &PostOp::is_binary);
}

void KernelRequest::require_row_major() {
  for (Layout& input : inputs) input = input.as_row_major();
}

}  // namespace weft::internal
