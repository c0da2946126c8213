// Settings of the compiler, and a view of what it made.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/ops/machine.h"

namespace weft {

/// The arithmetic of convolutions and matrix products. Weights, updaters and all other ops are f32.
enum class Precision : uint8_t {
  F32,
  /// Their operands are rounded to bfloat16, and their sums are f32. Without `has_native_bf16()`,
  /// weft logs a warning and uses F32.
  BF16,
  /// The same rounding on any CPU, computed in f32 and so a little slower than F32.
  SimulatedBF16,
};

/// How a Model or a Trainer compiles its plans.
struct CompileOptions {
  /// With every switch off, on oneDNN's primitives.
  static CompileOptions unoptimized();

  // The optional passes. Switching one off changes results by rounding at most.

  bool fold_constants = true;
  bool merge_common_code = true;
  /// Drops what changes nothing, such as a product with 1 or two transposes that undo each other.
  bool remove_identities = true;
  /// Finds activations, layer norms, biases and attention that are spelled out in simpler ops.
  bool recognize = true;
  /// Folds an inference batch norm, or any constant scale and shift, into the weights before it.
  bool fold_scales = true;
  /// In inference, joins products of one input, such as those for queries, keys and values.
  bool merge_projections = true;
  /// In inference, takes a batch of large images through neighbouring layers a few at a time.
  bool slice_batches = true;
  /// In training, computes cheap values again for the backward pass instead of keeping them.
  bool recompute = true;
  /// Runs activations and residual sums inside the kernel before them.
  bool fuse_epilogues = true;
  /// Runs chains of element-wise ops as one loop.
  bool fuse_loops = true;
  /// Lets tensors share memory when their lifetimes allow.
  bool reuse_memory = true;
  /// Computes small convolutions by Winograd's algorithm, which is faster and rounds more coarsely.
  bool winograd = true;

  Kernels kernels = Kernels::Auto;
  Precision precision = Precision::F32;
  /// A plan whose tensors need more bytes than this, or than the process may have, is refused with
  /// an Error before they are allocated. The weights do not count. 0 sets no limit of your own.
  int64_t max_memory = 0;
  /// A call whose loops go round more often than this in all is stopped with an Error. Scans do not
  /// count, since their input limits them. 0 sets no limit.
  int64_t max_rounds = 0;

  /// Called with a listing of the function after each pass. WEFT_LOG=trace logs the same.
  std::function<void(std::string_view pass, const std::string& listing)> dump;
};

/// The kernels that one call runs, in order. It is for people: the steps and their names vary with
/// the CPU and with the version of weft, as do the listings that `dump` receives.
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
