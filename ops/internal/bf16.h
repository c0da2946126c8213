// Convolutions and matrix products on bfloat16 operands.
#pragma once

namespace weft::internal {

/// Whether oneDNN may use AVX-512's or AMX's bfloat16 instructions here.
bool cpu_has_bf16();

}  // namespace weft::internal
