// Include this before any Highway header: it chooses the instruction sets that loops are built for.
#pragma once

#include <cstddef>

#include <hwy/detect_compiler_arch.h>

// Every target multiplies the build time, and these three cover what x86 CPUs differ in: the
// baseline, AVX2 and AVX-512.
#if HWY_ARCH_X86
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_EMU128 | HWY_SCALAR))
#endif

namespace weft::internal {

/// The entry of a Highway dispatch table that suits this CPU. ONEDNN_MAX_CPU_ISA caps it as it caps
/// oneDNN. Highway's own choice is shared with the host program, and is left alone.
size_t simd_table_index();

}  // namespace weft::internal

/// The version of a function named in HWY_EXPORT that `simd_table_index` chooses.
#define WEFT_DISPATCH(function) HWY_DISPATCH_TABLE(function)[::weft::internal::simd_table_index()]
