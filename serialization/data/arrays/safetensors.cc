#include "weft/serialization/data/safetensors.h"

#include "weft/serialization/io/safetensors_file.h"

namespace weft {

NamedTensors load_safetensors(const std::filesystem::path& path) {
  return internal::read_safetensors(path);
}

void save_safetensors(const NamedTensors& tensors, const std::filesystem::path& path,
                      const std::map<std::string, std::string>& metadata) {
  internal::write_safetensors(tensors, path, metadata);
}

}  // namespace weft
