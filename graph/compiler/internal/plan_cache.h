// PlanCache: the most recently used plans, by the shapes they were compiled for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "weft/core/named_tensors.h"
#include "weft/graph/compiler/internal/plan.h"

namespace weft::internal {

/// One thread at a time.
class PlanCache {
 public:
  using Key = std::vector<int64_t>;

  /// Adds the types and shapes of `tensors` to a key.
  static void extend(Key& key, const NamedTensors& tensors) {
    for (const auto& [name, tensor] : tensors) {
      key.insert(key.end(), {static_cast<int64_t>(tensor.dtype()), tensor.rank()});
      key.insert(key.end(), tensor.shape().begin(), tensor.shape().end());
    }
  }

  /// Adds the elements of the contiguous tensors with these names.
  static void extend(Key& key, const NamedTensors& tensors, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const auto* bytes = static_cast<const uint8_t*>(tensors.at(name).data());
      key.insert(key.end(), bytes, bytes + tensors.at(name).num_bytes());
    }
  }

  explicit PlanCache(size_t capacity) : capacity_(capacity) {}

  /// Null if there is none.
  std::shared_ptr<const Plan> find(const Key& key) {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->plan;
  }

  std::shared_ptr<const Plan> add(Key key, Plan plan) {
    auto shared = std::make_shared<const Plan>(std::move(plan));
    entries_.push_front({std::move(key), shared});
    if (entries_.size() > capacity_) entries_.pop_back();
    return shared;
  }

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const Plan> plan;
  };

  size_t capacity_;
  std::list<Entry> entries_;
};

}  // namespace weft::internal
