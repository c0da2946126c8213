#include "weft/graph/runtime/plan_cache.h"

namespace weft::internal {
namespace {

/// An estimate, since oneDNN does not say how much code it has generated.
int64_t bytes_held(const Plan& plan) {
  constexpr int64_t kOwnKernel = 2 << 10;
  constexpr int64_t kPrimitive = 128 << 10;
  int64_t bytes = plan.own_constant_bytes;
  for (const Plan::Step& step : plan.steps)
    bytes += step.kernel.implementation.starts_with("weft:") ? kOwnKernel : kPrimitive;
  return bytes;
}

}  // namespace

void PlanCache::extend(Key& key, const Tensor& tensor) {
  key.insert(key.end(), {static_cast<int64_t>(tensor.dtype()), tensor.rank()});
  key.insert(key.end(), tensor.shape().begin(), tensor.shape().end());
}

void PlanCache::extend(Key& key, const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) extend(key, tensor);
}

void PlanCache::extend_by_elements(Key& key, const Tensor& tensor) {
  const auto* bytes = static_cast<const uint8_t*>(tensor.data());
  key.insert(key.end(), bytes, bytes + tensor.num_bytes());
}

void PlanCache::extend(Key& key, const NamedTensors& tensors,
                       const std::vector<std::string>& names) {
  for (const std::string& name : names) extend_by_elements(key, tensors.at(name));
}

std::shared_ptr<const Plan> PlanCache::find(const Key& key) {
  const auto found = places_.find(key);
  if (found == places_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->plan;
}

std::shared_ptr<const Plan> PlanCache::add(Key key, Plan plan) {
  auto shared = std::make_shared<const Plan>(std::move(plan));
  entries_.push_front({key, shared});
  places_.emplace(std::move(key), entries_.begin());
  bytes_ += bytes_held(*shared);
  while (entries_.size() > most_plans_ || (bytes_ > most_bytes_ && entries_.size() > 1)) {
    bytes_ -= bytes_held(*entries_.back().plan);
    places_.erase(entries_.back().key);
    entries_.pop_back();
  }
  return shared;
}

}  // namespace weft::internal
