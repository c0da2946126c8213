// Stopping long work from outside.
#pragma once

#include <functional>

#include "weft/core/error.h"

namespace weft {

/// What a call throws when its caller has cancelled it.
class Cancelled : public Error {
 public:
  using Error::Error;
};

/// While it lives, whatever weft computes for this thread throws Cancelled once `is_cancelled` says
/// so. That is asked before each batch, each token and each round of a loop, and while a data set
/// is read. Models, trainers and generators stay usable. Scopes nest, and any of them may cancel.
class CancelScope {
 public:
  explicit CancelScope(std::function<bool()> is_cancelled);
  ~CancelScope();
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;

  /// Asks this thread's scopes.
  static void check();

 private:
  std::function<bool()> is_cancelled_;
  CancelScope* outer_;
  /// The function may itself call weft.
  bool is_asked_ = false;
};

}  // namespace weft
