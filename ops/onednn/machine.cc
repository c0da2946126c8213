#include "weft/ops/machine.h"

#include <utility>

#include <dnnl.h>

#include "weft/core/error.h"

namespace weft {

std::string onednn_version() {
  const dnnl_version_t& version = *dnnl_version();
  return join_text(version.major, '.', version.minor, '.', version.patch);
}

std::string instruction_set() {
  // Each set's bits include those of the sets it extends, so one that is newer than this list gets
  // the name of the widest that it contains.
  constexpr std::pair<dnnl_cpu_isa_t, const char*> kWidestFirst[] = {
      {dnnl_cpu_isa_avx512_core_amx, "AVX-512 with AMX"},
      {dnnl_cpu_isa_avx512_core_bf16, "AVX-512 with bf16"},
      {dnnl_cpu_isa_avx512_core_vnni, "AVX-512 with VNNI"},
      {dnnl_cpu_isa_avx512_core, "AVX-512"},
      {dnnl_cpu_isa_avx2_vnni, "AVX2 with VNNI"},
      {dnnl_cpu_isa_avx2, "AVX2"},
      {dnnl_cpu_isa_avx, "AVX"},
      {dnnl_cpu_isa_sse41, "SSE4.1"}};
  const dnnl_cpu_isa_t effective = dnnl_get_effective_cpu_isa();
  for (const auto& [bits, name] : kWidestFirst) {
    if ((effective & bits) == bits) return name;
  }
  return "generic";
}

bool has_native_bf16() {
  constexpr dnnl_cpu_isa_t kNeeded = dnnl_cpu_isa_avx512_core_bf16;
  return (dnnl_get_effective_cpu_isa() & kNeeded) == kNeeded;
}

}  // namespace weft
