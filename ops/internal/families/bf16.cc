#include "weft/ops/internal/bf16.h"

#include "weft/ops/internal/onednn.h"

namespace weft::internal {

bool cpu_has_bf16() {
  // Each instruction set has the bits of those that it includes.
  constexpr auto kNeeded = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & kNeeded) == kNeeded;
}

}  // namespace weft::internal
