#include "weft/serialization/data/npy.h"

#include "weft/serialization/internal/npy_format.h"
#include "weft/serialization/internal/output.h"

namespace weft {

Tensor load_npy(const std::filesystem::path& path) {
  return internal::about_file(path, [&] {
    internal::InputFile file(path);
    file.require_kind(FileKind::Npy);
    return internal::read_npy(file);
  });
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  internal::replace_file(path, [&](const std::filesystem::path& temporary) {
    internal::OutputFile file(temporary);
    file.write(internal::npy_header(tensor));
    file.write(internal::bytes_of(tensor.contiguous()));
  });
}

}  // namespace weft
