// Digest: a checksum by which ranks compare what they hold without sending it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/core/named_tensors.h"

namespace weft::internal {

class Digest {
 public:
  Digest& add(std::string_view bytes);
  /// Their names, types and elements.
  Digest& add(const NamedTensors& tensors);

  /// In hexadecimal.
  std::string text() const;

 private:
  uint64_t hash_ = 0;
};

}  // namespace weft::internal
