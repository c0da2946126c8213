#include "weft/serialization/io/spool.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "weft/core/system/cancellation.h"
#include "weft/serialization/io/descriptor.h"

namespace weft::internal {
namespace {

constexpr int64_t kWriteBytes = int64_t{1} << 20;

/// Unlike std::tmpfile, it follows TMPDIR.
std::FILE* open_temporary() {
  const char* const folder = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe)
  std::string name = join_text(folder != nullptr && *folder != 0 ? folder : "/tmp", "/weft-XXXXXX");
  const int number = ::mkostemp(name.data(), O_CLOEXEC);
  if (number < 0) throw_system_error("make a temporary file in TMPDIR");
  ::unlink(name.c_str());
  return ::fdopen(number, "w+b");
}

/// Every pass over a data set goes through a spool. This asks about once in 64 KiB, in any order.
void allow_cancelling(int64_t offset, int64_t count) {
  if (offset >> 16 != (offset + count) >> 16) CancelScope::check();
}

}  // namespace

Spool::Spool(int64_t most_in_memory)
    : most_in_memory_(most_in_memory), file_(nullptr, std::fclose) {}

void Spool::append(std::string_view bytes) {
  allow_cancelling(size(), std::ssize(bytes));
  const int64_t limit = file_ ? std::min(kWriteBytes, most_in_memory_) : most_in_memory_;
  if (std::ssize(tail_) + std::ssize(bytes) > limit) move_tail_to_file();
  tail_ += bytes;
}

void Spool::move_tail_to_file() {
  if (!file_) file_.reset(open_temporary());
  if (!file_ || std::fwrite(tail_.data(), 1, tail_.size(), file_.get()) != tail_.size() ||
      std::fflush(file_.get()) != 0) {
    throw_system_error("write a temporary file in TMPDIR");
  }
  bytes_in_file_ += std::ssize(tail_);
  std::string().swap(tail_);
}

void Spool::read(int64_t offset, int64_t count, void* destination) const {
  allow_cancelling(offset, count);
  auto* out = static_cast<char*>(destination);
  while (count > 0 && offset < bytes_in_file_) {
    const ssize_t got =
        ::pread(::fileno(file_.get()), out, std::min(count, bytes_in_file_ - offset), offset);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) throw_system_error("read a temporary file");
    out += got;
    offset += got;
    count -= got;
  }
  if (count > 0) std::memcpy(out, tail_.data() + (offset - bytes_in_file_), count);
}

}  // namespace weft::internal
