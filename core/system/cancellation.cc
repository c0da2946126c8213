#include "weft/core/system/cancellation.h"

#include <memory>
#include <utility>

namespace weft {
namespace {

thread_local CancelScope* innermost_cancel_scope = nullptr;

}  // namespace

CancelScope::CancelScope(std::function<bool()> is_cancelled)
    : is_cancelled_(std::move(is_cancelled)), outer_(std::exchange(innermost_cancel_scope, this)) {}

CancelScope::~CancelScope() { innermost_cancel_scope = outer_; }

void CancelScope::check() {
  for (CancelScope* scope = innermost_cancel_scope; scope != nullptr; scope = scope->outer_) {
    if (!scope->is_cancelled_ || std::exchange(scope->is_asked_, true)) continue;
    const std::unique_ptr<bool, void (*)(bool*)> asked(&scope->is_asked_,
                                                       [](bool* flag) { *flag = false; });
    if (scope->is_cancelled_()) throw Cancelled("the call was cancelled");
  }
}

}  // namespace weft
