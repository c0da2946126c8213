#include "weft/core/loops/simd.h"

#include <bit>
#include <cctype>
#include <cstdlib>
#include <string>

#include <hwy/targets.h>

namespace weft::internal {
namespace {

int64_t forbidden_targets() {
  const char* setting = std::getenv("ONEDNN_MAX_CPU_ISA");
  if (setting == nullptr) setting = std::getenv("DNNL_MAX_CPU_ISA");
  std::string limit = setting == nullptr ? "" : setting;
  for (char& letter : limit) letter = std::toupper(static_cast<unsigned char>(letter));
  if (limit == "SSE41" || limit == "AVX") return HWY_AVX3 | HWY_AVX2;
  return limit.starts_with("AVX2") ? HWY_AVX3 : 0;
}

size_t choose_table_index() {
  if (std::has_single_bit(uint64_t{HWY_TARGETS})) return 0;
  hwy::ChosenTarget choice;
  choice.Update((hwy::SupportedTargets() & ~forbidden_targets()) | HWY_STATIC_TARGET);
  return choice.GetIndex();
}

}  // namespace

size_t simd_table_index() {
  static const size_t index = choose_table_index();
  return index;
}

}  // namespace weft::internal
