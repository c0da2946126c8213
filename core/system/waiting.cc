#include "weft/core/system/waiting.h"

#include <climits>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft::internal {

void Signal::sleep(uint32_t seen) {
  syscall(SYS_futex, &count_, FUTEX_WAIT_PRIVATE, seen, nullptr);
}

void Signal::wake() {
  ++count_;
  syscall(SYS_futex, &count_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace weft::internal
