// JPEG through libjpeg.
#include <array>
#include <csetjmp>
#include <cstdio>

// clang-format off: jerror.h needs what jpeglib.h defines.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "weft/core/error.h"
#include "weft/serialization/data/pictures/orientation.h"
#include "weft/serialization/data/pictures/stored_picture.h"

namespace weft::internal {
namespace {

using namespace std::string_view_literals;

/// Each scan of a progressive file is a pass over the whole picture. Encoders write about ten.
constexpr int kMaxScans = 100;

/// The inks are stored inverted, as Photoshop does it and every reader expects.
Tensor cmyk_to_rgb(const Tensor& cmyk) {
  Tensor rgb = Tensor::uninitialized(DType::U8, cmyk.shape().with_size(2, 3));
  const auto inks = cmyk.values<uint8_t>();
  uint8_t* out = rgb.mutable_values<uint8_t>().data();
  for (size_t pixel = 0; pixel < inks.size(); pixel += 4) {
    for (size_t ink = 0; ink < 3; ++ink) {
      *out++ = static_cast<uint8_t>((inks[pixel + ink] * inks[pixel + 3] + 127) / 255);
    }
  }
  return rgb;
}

class JpegDecoder {
 public:
  JpegDecoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  StoredPicture decode(std::string_view bytes) {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&jpeg_, TRUE);
    });
    const int64_t height = jpeg_.image_height;
    const int64_t width = jpeg_.image_width;
    require_pixel_count(height, width);
    if (jpeg_.data_precision != 8 || jpeg_.out_color_space == JCS_UNKNOWN) {
      throw Unsupported("the JPEG has ", jpeg_.num_components, " channels of ",
                        jpeg_.data_precision, " bits, but weft reads 1, 3 or 4 of 8 bits");
    }
    const int orientation =
        find_orientation(marker("Exif\0\0"sv), marker("http://ns.adobe.com/xap/"));
    const int64_t samples = jpeg_.num_components;
    Tensor pixels = Tensor::uninitialized(DType::U8, {height, width, samples});
    uint8_t* const first = pixels.mutable_values<uint8_t>().data();
    guarded([&] {
      jpeg_start_decompress(&jpeg_);
      while (jpeg_.output_scanline < height) {
        JSAMPROW row = first + jpeg_.output_scanline * width * samples;
        jpeg_read_scanlines(&jpeg_, &row, 1);
      }
      jpeg_finish_decompress(&jpeg_);
    });
    return {samples == 4 ? cmyk_to_rgb(pixels) : pixels, orientation};
  }

 private:
  /// libjpeg reports errors by longjmp, so `calls` may hold nothing that has a destructor.
  template <typename Calls>
  void guarded(const Calls& calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    if (setjmp(escape_) != 0) fail();
    calls();
  }

  [[noreturn]] void fail() {
    if (jpeg_.input_scan_number > kMaxScans) {
      throw Unsupported("the JPEG has more scans than the limit of ", kMaxScans);
    }
    if (errors_.msg_code == JWRN_JPEG_EOF) throw FormatError("the JPEG is cut short");
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    throw FormatError("the JPEG is damaged: ", message.data());
  }

  /// The first that starts so, or nothing.
  std::string_view marker(std::string_view start) const {
    for (auto* each = jpeg_.marker_list; each != nullptr; each = each->next) {
      const std::string_view data(reinterpret_cast<const char*>(each->data), each->data_length);
      if (data.starts_with(start)) return data;
    }
    return "";
  }

  [[noreturn]] static void on_error(j_common_ptr jpeg) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    std::longjmp(static_cast<JpegDecoder*>(jpeg->client_data)->escape_, 1);
  }

  /// After most warnings libjpeg would make pixels up. These come from cameras, and cost none.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                             code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_harmless) on_error(jpeg);
  }

  static void on_progress(j_common_ptr jpeg) {
    if (static_cast<JpegDecoder*>(jpeg->client_data)->jpeg_.input_scan_number > kMaxScans) {
      on_error(jpeg);
    }
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
};

}  // namespace

StoredPicture decode_jpeg(InputFile& file) { return JpegDecoder().decode(read_picture_file(file)); }

}  // namespace weft::internal
