// Include this before any Highway header: it chooses the instruction sets that loops are built for.
#pragma once

#include <hwy/detect_compiler_arch.h>

// Every target multiplies the build time, and these three cover what x86 CPUs differ in: the
// baseline, AVX2 and AVX-512.
#if HWY_ARCH_X86
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_EMU128 | HWY_SCALAR))
#endif
