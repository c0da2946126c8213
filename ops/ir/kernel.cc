#include "weft/ops/ir/kernel.h"

#include <algorithm>

namespace weft::internal {

size_t KernelRequest::own_inputs() const {
  return inputs.size() - std::ranges::count_if(epilogue, &PostOp::is_binary);
}

void KernelRequest::require_row_major() {
  for (Layout& input : inputs) input = input.as_row_major();
}

int64_t KernelRequest::read_cells() {
  Layout& image = inputs[0];
  if (const std::optional<int64_t> pitch = image.pitch()) return *pitch;
  image = image.channels_last();
  return image.shape[1];
}

int64_t KernelRequest::write_cells() {
  Layout& image = results[0];
  // An epilogue's operand is read at the places where the result is written.
  const bool may_spread = offered_pitch && std::ranges::none_of(epilogue, &PostOp::is_binary);
  const int64_t pitch = may_spread ? *offered_pitch : image.shape[1];
  image = image.with_pitch(pitch);
  return pitch;
}

}  // namespace weft::internal
