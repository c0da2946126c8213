#include "weft/graph/distributed/digest.h"

#include <array>
#include <charconv>

#include <xxhash.h>

namespace weft::internal {

Digest& Digest::add(std::string_view bytes) {
  hash_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash_);
  return *this;
}

Digest& Digest::add(const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    const Tensor dense = tensor.contiguous();
    add(name).add(describe(dense));
    add(std::string_view(static_cast<const char*>(dense.data()), dense.num_bytes()));
  }
  return *this;
}

std::string Digest::text() const {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), hash_, 16).ptr};
}

}  // namespace weft::internal
