// BMP and Netpbm through Leptonica.
#include <memory>
#include <string>

#include <leptonica/allheaders.h>

#include "weft/core/error.h"
#include "weft/serialization/data/pictures/stored_picture.h"

namespace weft::internal {
namespace {

struct PixDeleter {
  void operator()(PIX* pix) const { pixDestroy(&pix); }
};
using PixPointer = std::unique_ptr<PIX, PixDeleter>;

PixPointer require_pix(PIX* pix) {
  if (pix == nullptr) {
    throw FormatError(
        "the bitmap is cut short, damaged, or of a rare kind such as a compressed BMP; ",
        "convert it to PNG");
  }
  return PixPointer(pix);
}

/// Unlike a BMP, such a file may claim far more pixels than it holds.
void check_netpbm_header(const uint8_t* data, size_t bytes) {
  int width = 0;
  int height = 0;
  int bits = 0;
  int samples = 0;
  if (readHeaderMemPnm(data, bytes, &width, &height, nullptr, nullptr, &bits, &samples) != 0)
    return;
  require_pixel_count(height, width);
  if (bits > 8) throw Unsupported("weft reads no Netpbm file of 16 bits; convert it to PNG");
}

}  // namespace

StoredPicture decode_bitmap(InputFile& file) {
  // Leptonica would print its errors.
  [[maybe_unused]] static const int kFormerSeverity = setMsgSeverity(L_SEVERITY_NONE);
  const std::string bytes = read_picture_file(file);
  const auto* const data = reinterpret_cast<const uint8_t*>(bytes.data());
  const bool is_bmp = bytes.starts_with("BM");
  if (!is_bmp) check_netpbm_header(data, bytes.size());
  const PixPointer stored =
      require_pix((is_bmp ? pixReadMemBmp : pixReadMemPnm)(data, bytes.size()));
  const int height = pixGetHeight(stored.get());
  const int width = pixGetWidth(stored.get());
  require_pixel_count(height, width);

  int has_colour = pixGetDepth(stored.get()) == 32 ? 1 : 0;
  if (PIXCMAP* const palette = pixGetColormap(stored.get())) pixcmapHasColor(palette, &has_colour);
  const int samples = has_colour != 0 ? 3 : 1;
  const PixPointer colours = require_pix(pixConvertTo32(stored.get()));
  const l_uint32* const words = pixGetData(colours.get());
  Tensor pixels = Tensor::uninitialized(DType::U8, {height, width, samples});
  uint8_t* out = pixels.mutable_values<uint8_t>().data();
  for (int64_t pixel = 0; pixel < int64_t{height} * width; ++pixel) {
    for (int sample = 0; sample < samples; ++sample)
      *out++ = static_cast<uint8_t>(words[pixel] >> (24 - 8 * sample));
  }
  return {pixels};
}

}  // namespace weft::internal
