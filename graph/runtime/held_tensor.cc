#include "weft/graph/runtime/held_tensor.h"

namespace weft::internal {

HeldTensor::HeldTensor(Tensor tensor)
    : dtype_(tensor.dtype()), shape_(tensor.shape()), shared_(std::make_shared<Shared>()) {
  shared_->tensor = std::move(tensor);
}

Tensor HeldTensor::get() const {
  std::unique_lock lock(shared_->mutex);
  if (!shared_->recover) return shared_->tensor;
  lock.unlock();  // It is set only once.
  return shared_->recover();
}

void HeldTensor::release(std::function<Tensor()> recover) const {
  const std::lock_guard lock(shared_->mutex);
  if (shared_->recover || shared_->tensor.owner().use_count() != 1) return;
  shared_->recover = std::move(recover);
  shared_->tensor = {};
}

}  // namespace weft::internal
