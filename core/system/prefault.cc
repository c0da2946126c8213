#include "weft/core/system/prefault.h"

#include <algorithm>
#include <ranges>
#include <system_error>

#include <sys/mman.h>
#include <unistd.h>

#include "weft/core/system/log.h"
#include "weft/core/system/threads.h"

namespace weft::internal {
namespace {

constexpr int64_t kLeastBytes = 8 << 20;

/// On an older system this fails or is missing, and the reader then takes the faults itself.
void populate([[maybe_unused]] const std::stop_token& stop, [[maybe_unused]] const Tensor& tensor) {
#ifdef MADV_POPULATE_WRITE
  constexpr int64_t kPieceBytes = 2 << 20;
  const int64_t page = ::sysconf(_SC_PAGESIZE);
  char* const data = static_cast<char*>(const_cast<void*>(tensor.data()));
  const auto first = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(data) % page);
  for (int64_t end = first + (tensor.num_bytes() - first) / page * page;
       end > first && !stop.stop_requested(); end -= kPieceBytes) {
    const int64_t start = std::max(first, end - kPieceBytes);
    ::madvise(data + start, end - start, MADV_POPULATE_WRITE);
  }
#endif
}

}  // namespace

Prefault::Prefault(std::span<const Tensor> tensors) {
  int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.num_bytes();
  if (bytes < kLeastBytes || num_threads() < 2) return;
  // Not one of the executor's, since the caller goes on meanwhile.
  try {
    helper_ = std::jthread([tensors](const std::stop_token& stop) {
      for (const Tensor& tensor : tensors | std::views::reverse) populate(stop, tensor);
    });
  } catch (const std::system_error& error) {
    log_message(LogLevel::Debug, "loading on one thread: ", error.what());
  }
}

}  // namespace weft::internal
