// Settings of the compiler, and a view of what it made.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// The optional passes. Switching one off changes results by rounding at most.
struct CompileOptions {
  static CompileOptions unoptimized() {
    return {false, false, false, false, false, false, false, {}};
  }

  bool fold_constants = true;
  bool merge_common_code = true;
  /// Folds an inference batch norm, or any constant scale and shift, into the weights before it.
  bool fold_scales = true;
  /// Runs activations and residual sums inside the kernel before them.
  bool fuse_epilogues = true;
  /// Runs chains of element-wise ops as one loop.
  bool fuse_loops = true;
  /// Lets tensors share memory when their lifetimes allow.
  bool reuse_memory = true;
  /// Trains small convolutions by Winograd's algorithm, which is faster and rounds more coarsely.
  bool winograd = true;

  /// Called with a listing of the function after each pass. WEFT_LOG=trace logs the same.
  std::function<void(std::string_view pass, const std::string& listing)> dump;
};

/// The kernels that one call runs, in order.
struct PlanSummary {
  struct Step {
    /// Such as "convolution+add+relu", or "reorder" for a change of layout.
    std::string op;
    /// Such as "vertex 'stem' (Conv2d)".
    std::string origin;
    /// Such as oneDNN's "brg_conv_fwd:avx2". One that contains "ref" is a slow fallback.
    std::string implementation;
  };

  std::vector<Step> steps;
  /// The one block that holds all intermediate tensors and scratch space.
  int64_t arena_bytes = 0;
};

/// A table with one step per line.
std::string to_string(const PlanSummary& plan);

}  // namespace weft
