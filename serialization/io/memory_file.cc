#include "weft/serialization/io/memory_file.h"

#include <sys/mman.h>

#include "weft/serialization/io/descriptor.h"

namespace weft::internal {

MemoryFile::MemoryFile(std::string_view content)
    : file_(::fdopen(::memfd_create("weft", MFD_CLOEXEC), "w"), std::fclose) {
  if (!file_ || std::fwrite(content.data(), 1, content.size(), file_.get()) != content.size() ||
      std::fflush(file_.get()) != 0)
    throw_system_error("hold a file in memory");
}

std::filesystem::path MemoryFile::path() const {
  return join_text("/proc/self/fd/", ::fileno(file_.get()));
}

}  // namespace weft::internal
