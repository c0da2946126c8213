// What the kernels run on, for reports.
#pragma once

#include <string>

namespace weft::internal {

/// Of the oneDNN library that is loaded, such as "3.13.4".
std::string onednn_version();

/// The widest instructions that oneDNN may use on this CPU, such as "AVX2".
std::string instruction_set();

}  // namespace weft::internal
