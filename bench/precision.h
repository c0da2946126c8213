// How bf16.py chooses the precision of another suite's workload.
#pragma once

#include "weft/core/named_tensors.h"
#include "weft/graph/compiler/compile_options.h"

namespace weft::bench {

/// The defaults, with BF16 if there is an array named "bf16".
inline CompileOptions compile_options(const NamedTensors& arrays) {
  return {.precision = arrays.find("bf16") != nullptr ? Precision::BF16 : Precision::F32};
}

}  // namespace weft::bench
