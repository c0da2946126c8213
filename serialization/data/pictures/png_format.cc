#include "weft/serialization/data/pictures/png_format.h"

#include <charconv>
#include <csetjmp>
#include <exception>
#include <new>
#include <span>

#include <png.h>

#include "weft/core/error.h"
#include "weft/serialization/data/pictures/orientation.h"

namespace weft::internal {
namespace {

/// libpng's simplified reader is of no use here: it takes 16-bit samples for linear light and
/// applies gamma, so its numbers differ from those that other libraries train on.
class PngDecoder {
 public:
  explicit PngDecoder(Input& input)
      : input_(input),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, on_read);
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  StoredPicture decode() {
    guarded([&] {
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // A damaged tRNS chunk would otherwise be dropped, and the transparency with it.
      png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
      png_read_info(png_, info_);
    });
    const int64_t height = png_get_image_height(png_, info_);
    const int64_t width = png_get_image_width(png_, info_);
    require_pixel_count(height, width);
    int passes = 1;
    guarded([&] {
      png_set_expand(png_);
      png_set_swap(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const int64_t samples = png_get_channels(png_, info_);
    const DType dtype = png_get_bit_depth(png_, info_) == 16 ? DType::U16 : DType::U8;
    Tensor pixels = Tensor::uninitialized(dtype, {height, width, samples});
    auto* const first = static_cast<uint8_t*>(pixels.mutable_data());
    guarded([&] {
      for (int64_t row = 0; row < passes * height; ++row) {
        png_read_row(png_, first + row % height * width * samples * element_bytes(dtype), nullptr);
      }
      png_read_end(png_, info_);
    });
    return {pixels, find_orientation(exif(), text_chunk("XML:com.adobe.xmp"))};
  }

 private:
  std::string_view text_chunk(std::string_view key) const {
    png_textp chunks = nullptr;
    const int count = png_get_text(png_, info_, &chunks, nullptr);
    for (const png_text& chunk : std::span(chunks, count)) {
      if (chunk.key == key && chunk.text != nullptr) return chunk.text;
    }
    return "";
  }

  std::string exif() const {
    png_uint_32 count = 0;
    png_bytep own = nullptr;
    if (png_get_eXIf_1(png_, info_, &count, &own) != 0) return {own, own + count};
    // ImageMagick writes three lines of heading, and then the bytes in hexadecimal.
    std::string digits(text_chunk("Raw profile type exif"));
    for (int line = 0; line < 3; ++line) digits.erase(0, digits.find('\n') + 1);
    std::erase(digits, '\n');
    std::string bytes;
    for (size_t at = 0; at + 1 < digits.size(); at += 2) {
      uint8_t byte = 0;
      std::from_chars(&digits[at], &digits[at] + 2, byte, 16);
      bytes += static_cast<char>(byte);
    }
    return bytes;
  }

  /// libpng reports errors by longjmp, so `calls` may hold nothing that has a destructor.
  template <typename Calls>
  void guarded(const Calls& calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    if (setjmp(png_jmpbuf(png_)) != 0) std::rethrow_exception(failure_);
    calls();
  }

  static void on_error(png_structp png, const char* message) {
    auto& failure = static_cast<PngDecoder*>(png_get_error_ptr(png))->failure_;
    if (!failure) failure = std::make_exception_ptr(FormatError("the PNG is damaged: ", message));
    png_longjmp(png, 1);
  }

  static void on_warning(png_structp /*png*/, const char* /*message*/) {}

  static void on_read(png_structp png, png_bytep destination, size_t count) {
    PngDecoder& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    try {
      self.input_.read(destination, static_cast<int64_t>(count), "the rest of the picture");
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    if (self.failure_) png_longjmp(png, 1);
  }

  Input& input_;
  std::exception_ptr failure_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

StoredPicture decode_png(Input& input) { return PngDecoder(input).decode(); }

std::string encode_png(const Tensor& pixels) {
  constexpr uint32_t kFormats[] = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB, PNG_FORMAT_RGBA};
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<uint32_t>(pixels.shape()[1]),
                     .height = static_cast<uint32_t>(pixels.shape()[0]),
                     .format = kFormats[pixels.shape()[2] - 1]};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    throw Unsupported("cannot encode the picture: ", static_cast<const char*>(image.message));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace weft::internal
