#include "weft/serialization/io/gzip_file.h"

#include <zlib.h>

#include "weft/serialization/io/descriptor.h"

namespace weft::internal {

GzipFile::GzipFile(const std::filesystem::path& path)
    : file_(path == "-" ? gzdopen(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "rb")
                        : gzopen(path.c_str(), "rbe"),
            gzclose) {
  if (!file_) throw_system_error("open the file");
}

size_t GzipFile::read(void* destination, size_t count) {
  const int got = gzread(file_.get(), destination, static_cast<unsigned>(count));
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (code == Z_ERRNO) throw_system_error("read the file");
  if (code == Z_BUF_ERROR) throw FormatError("the gzip file is cut short");
  if (code != Z_OK) throw FormatError("the gzip file is damaged");
  return got;
}

}  // namespace weft::internal
