#include "weft/core/system/memory.h"

#include <cstdlib>

#include <sys/mman.h>

#include "weft/core/error.h"

namespace weft::internal {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

std::shared_ptr<void> allocate(DType dtype, const Shape& shape, Contents contents) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(shape.num_elements(), element_bytes(dtype), &bytes)) {
    throw InvalidArgument("the size in bytes of ", dtype, shape, " overflows 64 bits");
  }
  // Touching fresh memory in 4 KiB pages costs more than most arithmetic on it.
  const bool is_large = static_cast<size_t>(bytes) >= 2 * kHugePage;
  const size_t alignment = is_large ? kHugePage : kCacheLine;
  // Aligned by hand: calloc has no aligned form, and aligned_alloc is slower than malloc.
  size_t room = bytes + alignment;
  void* const block = contents == Contents::Zeros ? std::calloc(room, 1) : std::malloc(room);
  if (block == nullptr) throw Error("out of memory: ", dtype, shape, " needs ", bytes, " bytes");
  void* start = block;
  std::align(alignment, bytes, start, room);
#ifdef MADV_HUGEPAGE
  if (is_large) madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return {start, [block](void* /*start*/) { std::free(block); }};
}

void require_room_for_code() {
  // Each routine maps 256 KiB, and a convolution may have a few hundred of them.
  constexpr size_t kRoom = size_t{64} << 20;
  void* const trial =
      mmap(nullptr, kRoom, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) throw Error("out of memory: a new kernel needs ", kRoom, " spare bytes");
  munmap(trial, kRoom);
}

}  // namespace weft::internal
