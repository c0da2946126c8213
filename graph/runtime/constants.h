// ConstantCache: the constants of plans.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "weft/graph/runtime/weight_loans.h"
#include "weft/ops/ir/evaluate.h"

namespace weft::internal {

/// Constants in the layouts that kernels ask for. Plans that ask for the same one share it.
/// Any number of threads may use it at once.
class ConstantCache {
 public:
  /// From now on, what is made from the constants of `function` outlives the plans that asked for
  /// it. Anything else is freed with the last of them.
  void keep(const Function& function);
  bool keeps(const Tensor& constant) const;

  /// As `defer`, but all that compute the same from the same constants are packed once.
  Value defer_once(FunctionBuilder& builder, const std::function<Value(FunctionBuilder&)>& compute);

  /// As `WeightLoans::borrow`.
  Function borrow(const Function& function, const WeightLoans::Lenders& lenders);

  /// The elements of `constant` in `layout`.
  std::shared_ptr<const void> arranged(const Tensor& constant, const Layout& layout);
  /// The same for the result of the body of a "deferred" node, which is always kept. Its elements
  /// exist in no other layout for longer than this call.
  std::shared_ptr<const void> arranged(const FunctionPointer& body, const Layout& layout);

 private:
  struct Entry {
    /// One of these is held, so that its address cannot come to mean another constant.
    Tensor source;
    FunctionPointer body;
    Layout layout;
    Tensor bytes;
  };
  using EntryPointer = std::shared_ptr<const Entry>;

  EntryPointer find(const void* address, const Layout& from, const Layout& to) const;
  EntryPointer add(const void* address, Entry entry, bool is_kept);

  /// Recursive, since bodies hold bodies.
  mutable std::recursive_mutex mutex_;
  std::unordered_multimap<const void*, std::weak_ptr<const Entry>> entries_;
  /// The number of entries at which the expired ones are next removed.
  size_t next_sweep_ = 0;
  /// The owners of the kept constants' memory.
  std::unordered_set<const void*> kept_;
  std::vector<std::shared_ptr<const void>> held_;
  /// Those of `defer_once`, by their listings and their constants.
  std::unordered_map<std::string, FunctionPointer> bodies_;
  WeightLoans loans_;
};

}  // namespace weft::internal
