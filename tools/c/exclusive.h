// For a language whose programs must not crash when they break a rule about threads.
#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "weft/core/error.h"

namespace weft::c {

/// Holds an object that takes one thread at a time.
template <typename T>
class Exclusive {
 public:
  Exclusive(T object) : object_(std::move(object)) {}

  template <typename Use>
  auto with(const Use& use) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_in_use_, true))
      throw InvalidArgument("a callback cannot do that to the object whose call it is in");
    const std::unique_ptr<bool, void (*)(bool*)> in_use(&is_in_use_,
                                                        [](bool* flag) { *flag = false; });
    return use(object_);
  }
  /// For what a callback may do too.
  template <typename Use>
  auto with_nested(const Use& use) {
    const std::lock_guard lock(mutex_);
    return use(object_);
  }

 private:
  T object_;
  std::recursive_mutex mutex_;
  bool is_in_use_ = false;
};

}  // namespace weft::c
