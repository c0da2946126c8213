// What the kernels run on.
#pragma once

#include <cstdint>
#include <string>

namespace weft {

/// Of the oneDNN library that is loaded, such as "3.13.4".
std::string onednn_version();

/// The widest instructions that oneDNN may use on this CPU, such as "AVX2".
std::string instruction_set();

/// Whether this CPU has instructions for bfloat16 products.
bool has_native_bf16();

/// Who computes convolutions, products, norms, pooling, softmax, recurrences and sums of tensors.
enum class Kernels : uint8_t {
  /// As the environment's WEFT_KERNELS says. Without that, weft's own where they were measured to
  /// be faster, which is in f32 with AVX2 and AVX-512, and oneDNN's everywhere else.
  Auto,
  /// oneDNN's primitives, wherever one gives the right result.
  OneDnn,
  /// weft's own kernels, wherever there is one.
  Own,
};

}  // namespace weft
