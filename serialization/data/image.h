// Pictures as tensors of shape [channels, height, width].
#pragma once

#include <cstdint>
#include <filesystem>

#include "weft/core/tensor.h"

namespace weft {

/// The most pixels that a picture may have: 16384 by 8192.
inline constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

struct ImageOptions {
  /// 1 for grey, 3 for RGB, 4 for RGB and alpha; 0 for grey or RGB, whichever the file holds.
  /// Grey becomes three equal channels, and RGB becomes 0.299 R + 0.587 G + 0.114 B.
  int channels = 0;
  /// The grey that shows through transparent pixels, unless alpha is a channel of the result. If
  /// all that is drawn would vanish on it, black or white shows instead.
  uint8_t background = 255;
};

/// Reads a PNG, JPEG, WebP, TIFF, BMP, GIF or Netpbm file, and turns it upright as its EXIF or XMP
/// data says. A palette is looked up, CMYK becomes RGB, and gamma and colour profiles are ignored.
/// The result is u8, or f32 for a deeper picture: 16 bits in 0..255, and wider numbers as they are.
/// Throws IoError, FormatError, or Unsupported for another format or past kMaxImagePixels.
Tensor load_image(const std::filesystem::path& path, const ImageOptions& options = {});

/// Saves u8 [channels, height, width] with 1, 3 or 4 channels, replacing the file atomically.
void save_png(const Tensor& image, const std::filesystem::path& path);

}  // namespace weft
