// Reading a file or a pipe that may be gzipped. Callers add its name to errors.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

struct gzFile_s;  // NOLINT(readability-identifier-naming): the name is zlib's.

namespace weft::internal {

class GzipFile {
 public:
  /// The path "-" is standard input.
  explicit GzipFile(const std::filesystem::path& path);

  /// Reads `count` bytes, at most 1 GiB, or fewer at the end, where zlib also checks the CRC.
  size_t read(void* destination, size_t count);

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace weft::internal
