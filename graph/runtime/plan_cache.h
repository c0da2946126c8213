// PlanCache: the most recently used plans, by the shapes they were compiled for.
#pragma once

#include <cstdint>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "weft/core/named_tensors.h"
#include "weft/graph/runtime/plan.h"

namespace weft::internal {

/// One thread at a time.
class PlanCache {
 public:
  using Key = std::vector<int64_t>;

  /// Adds types and shapes to a key.
  static void extend(Key& key, const Tensor& tensor);
  static void extend(Key& key, const NamedTensors& tensors);
  /// Adds the elements of a contiguous tensor, or of those with these names.
  static void extend_by_elements(Key& key, const Tensor& tensor);
  static void extend(Key& key, const NamedTensors& tensors, const std::vector<std::string>& names);

  /// The limit on bytes never drops the newest plan.
  explicit PlanCache(size_t most_plans, int64_t most_bytes = std::numeric_limits<int64_t>::max())
      : most_plans_(most_plans), most_bytes_(most_bytes) {}

  /// Null if there is none.
  std::shared_ptr<const Plan> find(const Key& key);
  /// There must be none of that key yet.
  std::shared_ptr<const Plan> add(Key key, Plan plan);

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const Plan> plan;
  };

  size_t most_plans_;
  int64_t most_bytes_;
  int64_t bytes_ = 0;
  /// The most recently used first.
  std::list<Entry> entries_;
  std::map<Key, std::list<Entry>::iterator> places_;
};

}  // namespace weft::internal
