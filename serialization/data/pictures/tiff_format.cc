// TIFF through libtiff.
#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <tiffio.h>

#include "weft/core/error.h"
#include "weft/serialization/data/pictures/stored_picture.h"

namespace weft::internal {
namespace {

constexpr tmsize_t kMostTiffBytes = tmsize_t{1} << 30;

class TiffDecoder {
 public:
  explicit TiffDecoder(const std::filesystem::path& path) : tiff_(nullptr, TIFFClose) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostTiffBytes);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_message, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_message, nullptr);
    tiff_.reset(TIFFOpenExt(path.c_str(), "rm", options.get()));
    require(tiff_ != nullptr);
    height_ = field<uint32_t>(TIFFTAG_IMAGELENGTH);
    width_ = field<uint32_t>(TIFFTAG_IMAGEWIDTH);
    require_pixel_count(height_, width_);
  }

  StoredPicture decode() {
    const std::optional<DType> dtype = plain_dtype();
    const int orientation = field<uint16_t>(TIFFTAG_ORIENTATION);
    return {dtype ? read_plain(*dtype) : read_converted(orientation),
            std::clamp(orientation, 1, 8)};
  }

 private:
  using Message = std::array<char, 256>;

  __attribute__((format(printf, 4, 0))) static int keep_message(TIFF*, void* kept, const char*,
                                                                const char* format,
                                                                va_list arguments) {
    auto* const message = static_cast<Message*>(kept);
    if (message != nullptr && message->front() == 0)
      std::vsnprintf(message->data(), message->size(), format, arguments);
    return 1;
  }

  void require(bool is_good) const {
    if (!is_good) throw FormatError("the TIFF is damaged, or of a rare kind: ", error_.data());
  }

  template <typename T>
  T field(uint32_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  /// The type of the samples, if they are grey or RGB as they lie.
  std::optional<DType> plain_dtype() const {
    const int model = field<uint16_t>(TIFFTAG_PHOTOMETRIC);
    const int samples = field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    const int bits = field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    const int format = field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const int colours = model == PHOTOMETRIC_RGB ? 3 : 1;
    const bool is_inverted =
        model == PHOTOMETRIC_MINISWHITE && bits == 16 && format == SAMPLEFORMAT_UINT;
    if (model != PHOTOMETRIC_RGB && model != PHOTOMETRIC_MINISBLACK && !is_inverted) {
      if (bits > 8 && model != PHOTOMETRIC_PALETTE)
        throw Unsupported("weft reads deep TIFFs only in grey or RGB");
      return std::nullopt;
    }
    if (samples != colours && (samples != colours + 1 || !has_alpha()))
      throw Unsupported("the TIFF has ", samples, " bands, but weft reads grey or RGB, and alpha");
    const bool is_signed = format == SAMPLEFORMAT_INT;
    if (format == SAMPLEFORMAT_IEEEFP && (bits == 32 || bits == 64))
      return bits == 32 ? DType::F32 : DType::F64;
    if (format != SAMPLEFORMAT_UINT && !is_signed)
      throw Unsupported("weft lacks the TIFF's type of samples");
    if (bits == 32) return is_signed ? DType::I32 : DType::U32;
    if (bits == 16) return is_signed ? DType::I16 : DType::U16;
    return bits == 8 ? std::optional(is_signed ? DType::I8 : DType::U8) : std::nullopt;
  }

  bool has_alpha() const {
    uint16_t count = 0;
    uint16_t* meanings = nullptr;
    TIFFGetFieldDefaulted(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &meanings);
    return count == 1 && meanings[0] != EXTRASAMPLE_UNSPECIFIED;
  }

  /// Strips are read as tiles that span the picture.
  Tensor read_plain(DType dtype) {
    TIFF* const tiff = tiff_.get();
    const int64_t samples = field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    const int64_t planes =
        field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples : 1;
    const int64_t pixel_bytes = samples / planes * element_bytes(dtype);
    const bool is_tiled = TIFFIsTiled(tiff) != 0;
    const int64_t rows = is_tiled
                             ? field<uint32_t>(TIFFTAG_TILELENGTH)
                             : std::min<int64_t>(field<uint32_t>(TIFFTAG_ROWSPERSTRIP), height_);
    const int64_t columns = is_tiled ? field<uint32_t>(TIFFTAG_TILEWIDTH) : width_;
    require_pixel_count(rows, columns);

    Tensor tile = Tensor::uninitialized(DType::U8, {rows, columns, pixel_bytes});
    Tensor pixels = Tensor::uninitialized(dtype, {planes, height_, width_, samples / planes});
    auto* const from = static_cast<char*>(tile.mutable_data());
    auto* const to = static_cast<char*>(pixels.mutable_data());
    const auto read = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    uint32_t index = 0;
    for (int64_t plane = 0; plane < planes; ++plane) {
      for (int64_t top = 0; top < height_; top += rows) {
        const int64_t count = std::min(rows, height_ - top);
        for (int64_t left = 0; left < width_; left += columns) {
          require(read(tiff, index++, from, tile.num_bytes()) >= count * columns * pixel_bytes);
          for (int64_t row = 0; row < count; ++row) {
            std::memcpy(to + ((plane * height_ + top + row) * width_ + left) * pixel_bytes,
                        from + row * columns * pixel_bytes,
                        std::min(columns, width_ - left) * pixel_bytes);
          }
        }
      }
    }
    pixels = pixels.transpose({1, 2, 0, 3}).contiguous().reshape({height_, width_, samples});
    if (field<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISWHITE) {
      const std::span<uint16_t> values = pixels.mutable_values<uint16_t>();
      for (size_t at = 0; at < values.size(); at += samples) values[at] = UINT16_MAX - values[at];
    }
    return pixels;
  }

  /// For palettes, inks and single bits. Asking for the file's own orientation leaves it unturned.
  Tensor read_converted(int orientation) {
    std::vector<uint32_t> words(height_ * width_);
    require(TIFFReadRGBAImageOriented(tiff_.get(), width_, height_, words.data(), orientation, 1) !=
            0);
    const int samples = field<uint16_t>(TIFFTAG_PHOTOMETRIC) <= PHOTOMETRIC_MINISBLACK ? 1 : 3;
    Tensor pixels = Tensor::uninitialized(DType::U8, {height_, width_, samples});
    for (uint8_t* out = pixels.mutable_values<uint8_t>().data(); const uint32_t word : words) {
      for (int sample = 0; sample < samples; ++sample)
        *out++ = static_cast<uint8_t>(word >> 8 * sample);
    }
    return pixels;
  }

  Message error_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_;
  int64_t height_ = 0;
  int64_t width_ = 0;
};

}  // namespace

StoredPicture decode_tiff(const std::filesystem::path& path) { return TiffDecoder(path).decode(); }

}  // namespace weft::internal
