// safetensors files, in which PyTorch models on the Hugging Face hub keep their named weights.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "weft/core/named_tensors.h"

namespace weft {

/// The tensors, in the order of the file's header. Throws IoError, FormatError for a damaged file,
/// and Unsupported for elements that have no DType, such as floats of 8 bits. The whole header is
/// checked before any tensor is allocated.
NamedTensors load_safetensors(const std::filesystem::path& path);

/// Replaces the file atomically, and the same tensors give the same bytes. `metadata` becomes the
/// header's "__metadata__". Throws InvalidArgument for a tensor of that name, or text that is not
/// UTF-8.
void save_safetensors(const NamedTensors& tensors, const std::filesystem::path& path,
                      const std::map<std::string, std::string>& metadata = {});

}  // namespace weft
