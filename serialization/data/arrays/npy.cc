#include "weft/serialization/data/npy.h"

#include "weft/serialization/data/arrays/npy_format.h"
#include "weft/serialization/io/output.h"

namespace weft {

internal::ArrayStream internal::open_npy_file(const std::filesystem::path& path) {
  return about_file(path, [&] {
    auto file = std::make_unique<InputFile>(path);
    file->require_kind(internal::FileKind::Npy);
    return open_npy(std::move(file), path.string());
  });
}

Tensor load_npy(const std::filesystem::path& path) {
  return internal::open_npy_file(path).read_all();
}

void save_npy(const Tensor& tensor, const std::filesystem::path& path) {
  internal::replace_file(path, [&](const std::filesystem::path& temporary) {
    internal::OutputFile file(temporary);
    file.write(internal::npy_header(tensor));
    file.write(internal::bytes_of(tensor.contiguous()));
  });
}

}  // namespace weft
