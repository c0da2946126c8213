// What the decoders of pictures give. Callers add the file's name to their errors.
#pragma once

#include <cstdint>
#include <string>

#include "weft/core/tensor.h"
#include "weft/serialization/io/input.h"

namespace weft::internal {

/// A picture as its file holds it.
struct StoredPicture {
  /// Contiguous [height, width, samples]: grey, grey and alpha, RGB, or RGB and alpha.
  Tensor pixels;
  /// EXIF's code, 1 to 8, for the turn or reflection that puts it upright.
  int orientation = 1;
};

/// Throws unless there are between 1 and kMaxImagePixels.
void require_pixel_count(int64_t height, int64_t width);
/// The whole file, if it is not past the limit.
std::string read_picture_file(InputFile& file);

/// Of several frames or pages, each gives the first. A file that is cut short is refused.
StoredPicture decode_gif(InputFile& file);
StoredPicture decode_jpeg(InputFile& file);
StoredPicture decode_tiff(const std::filesystem::path& path);
StoredPicture decode_webp(InputFile& file);
/// BMP, and Netpbm's PBM, PGM and PPM.
StoredPicture decode_bitmap(InputFile& file);

}  // namespace weft::internal
