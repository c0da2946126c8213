// Vector loops for Winograd's convolution, which needs 36 multiplications for a tile of outputs: a
// tile of 4x4 under a 3x3 kernel, or of 2x2 under a 5x5 one.
//
// Each tile is computed from a patch of 6x6 inputs. Patches and weights are transformed into 36
// planes, in which the convolution is one matrix product per plane. Images are channels-last, and
// weights [kernel, kernel, in, out].
//
// Every output of a tile takes rounding errors, and NaN, from the whole patch. So a patch whose
// numbers differ wildly in size is computed directly.
#pragma once

#include <cstdint>

#include "weft/ops/cpu/loops/gemm.h"

namespace weft::internal {

struct WinogradShape {
  static constexpr int64_t kPlanes = 36;
  /// Both channel counts must be multiples of this, the widest vector.
  static constexpr int64_t kChannelStep = 16;
  /// The tiles that pass through the three stages together, while they are in cache.
  static constexpr int64_t kBlockTiles = 24;

  struct Image {
    int64_t channels = 0;
    int64_t height = 0;
    int64_t width = 0;
    /// The floats from one cell to the next.
    int64_t pitch = channels;

    /// The odd cache line keeps the planes from falling on the same cache sets.
    int64_t plane_floats() const { return kBlockTiles * channels + kChannelStep; }
  };

  int64_t tile_side() const { return 7 - kernel; }
  int64_t tiles_down() const { return (output.height - 1) / tile_side() + 1; }
  int64_t tiles_across() const { return (output.width - 1) / tile_side() + 1; }
  int64_t tiles() const { return batch * tiles_down() * tiles_across(); }
  int64_t weight_plane_floats() const { return input.channels * output.channels + kChannelStep; }
  int64_t weight_floats() const { return kPlanes * weight_plane_floats(); }
  /// What one thread works in.
  int64_t scratch_floats() const {
    return kPlanes * (input.plane_floats() + output.plane_floats()) + input.channels +
           output.channels;
  }

  /// 3 or 5.
  int64_t kernel = 0;
  int64_t batch = 0;
  Image input;
  Image output;
  int64_t pad_top = 0;
  int64_t pad_left = 0;
};

/// One thread's share of the tiles, and its scratch space.
struct WinogradPart {
  int64_t begin = 0;
  int64_t end = 0;
  float* scratch = nullptr;
};

struct WinogradOperands {
  const float* x = nullptr;
  /// As `WinogradLoops::weights` gave them, or with `in_panels` each plane packed for a Gemm.
  const float* weights = nullptr;
  bool in_panels = false;
  Finish finish;
  float* y = nullptr;
  /// For the tiles that are computed directly. Null for gradients, whose sizes vary by nature.
  const float* plain_weights = nullptr;
  bool is_all_direct = false;
};

struct WinogradLoops {
  /// Writes `weight_floats()`. With `flipped`, the kernel's cells are taken in reverse.
  void (*weights)(const WinogradShape&, const float* weight, bool flipped, float* planes);
  void (*convolve)(const WinogradShape&, const WinogradOperands&, const WinogradPart&);
  /// Writes a part's share of the gradient of the transformed weights: `weight_floats()`.
  void (*correlate)(const WinogradShape&, const float* x, const float* y_gradient,
                    const WinogradPart&, float* share);
  /// Sums `count` such shares, which follow each other, into the gradient of the weights.
  void (*weight_gradient)(const WinogradShape&, const float* shares, int64_t count,
                          float* gradient);
  /// Whether some output channel has positive weights and no negative one. It cannot give a
  /// negative sum of inputs that are not negative, but the transforms' rounding could.
  bool (*has_positive_channel)(const WinogradShape&, const float* weight);
};

WinogradLoops winograd_loops(int64_t kernel);

}  // namespace weft::internal
