// The safetensors container. serialization/data/safetensors.h gives the contract.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "weft/core/named_tensors.h"

namespace weft::internal {

NamedTensors read_safetensors(const std::filesystem::path& path);
void write_safetensors(const NamedTensors& tensors, const std::filesystem::path& path,
                       const std::map<std::string, std::string>& metadata);

}  // namespace weft::internal
