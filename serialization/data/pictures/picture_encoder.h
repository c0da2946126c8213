// ImagePreprocessing at work: the one path from pictures to a graph's input.
#pragma once

#include <filesystem>
#include <span>
#include <utility>
#include <vector>

#include "weft/core/random.h"
#include "weft/serialization/data/examples.h"
#include "weft/serialization/data/pictures/resize.h"

namespace weft::internal {

/// A resized picture: the input's size, and round it whatever a random crop may reach.
struct Canvas {
  /// u8 or f32 [channels, rows, columns].
  Tensor pixels;
  int64_t height = 0;
  int64_t width = 0;
};

/// Any number of threads may use one.
class PictureEncoder {
 public:
  /// Throws InvalidArgument if the graph takes no pictures, or does not say how.
  explicit PictureEncoder(const ComputationGraph& graph, const Augmentation& augmentation = {});

  const NamedType& input() const { return input_; }
  bool has_fixed_size() const { return height_ > 0 && width_ > 0; }

  /// The slow half, which has no randomness and so can be kept.
  Canvas prepare(const std::filesystem::path& path) const;
  /// From contiguous u8 [1, height, width].
  Canvas prepare_grey(const Tensor& grey) const;
  /// A batch of canvases that are all for one size.
  Tensor encode(std::span<const Canvas> canvases, const Random& random) const;

 private:
  enum class Form : uint8_t { ChannelsFirst, ChannelsLast, Grey };

  void read_form();
  void make_levels();
  Canvas fit(const Tensor& image) const;
  Window window(int64_t resized, int64_t size) const;
  void write(const Canvas& canvas, const Random& random, float* out) const;

  NamedType input_;
  ImagePreprocessing settings_;
  Augmentation augmentation_;
  Form form_ = Form::ChannelsFirst;
  int64_t channels_ = 1;
  /// 0 where the picture decides.
  int64_t height_ = 0;
  int64_t width_ = 0;
  /// For each channel, what the 256 values of a pixel become.
  std::vector<float> levels_;
  /// The same for deep pixels, as a factor and an offset.
  std::vector<std::pair<double, double>> lines_;
};

}  // namespace weft::internal
