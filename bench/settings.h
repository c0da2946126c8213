// How bf16.py and own_kernels.py choose the settings of another suite's workload.
#pragma once

#include "weft/core/named_tensors.h"
#include "weft/graph/compiler/compile_options.h"

namespace weft::bench {

/// The defaults, but for those that an array named "bf16", "onednn" or "own" asks for.
inline CompileOptions compile_options(const NamedTensors& arrays) {
  const auto asks = [&](const char* name) { return arrays.find(name) != nullptr; };
  return {.kernels = asks("onednn") ? Kernels::OneDnn
                     : asks("own")  ? Kernels::Own
                                    : Kernels::Auto,
          .precision = asks("bf16") ? Precision::BF16 : Precision::F32};
}

}  // namespace weft::bench
