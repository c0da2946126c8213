// What the kernels run on.
#pragma once

#include <string>

namespace weft {

/// Of the oneDNN library that is loaded, such as "3.13.4".
std::string onednn_version();

/// The widest instructions that oneDNN may use on this CPU, such as "AVX2".
std::string instruction_set();

/// Whether this CPU has instructions for bfloat16 products.
bool has_native_bf16();

}  // namespace weft
