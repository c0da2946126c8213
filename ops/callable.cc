#include "weft/ops/callable.h"

#include "weft/core/error.h"
#include "weft/core/text/wording.h"

namespace weft::detail {

void require_arity(size_t arity, size_t count) {
  if (arity == kAnyCount || arity == count) return;
  throw InvalidArgument("it takes ", text::counted(static_cast<int64_t>(arity), "input"),
                        ", but has ", count);
}

}  // namespace weft::detail
