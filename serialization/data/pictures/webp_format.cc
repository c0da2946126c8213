// WebP through libwebp.
#include <algorithm>
#include <memory>
#include <string>

#include <webp/decode.h>
#include <webp/demux.h>

#include "weft/core/error.h"
#include "weft/serialization/data/pictures/orientation.h"
#include "weft/serialization/data/pictures/stored_picture.h"

namespace weft::internal {
namespace {

std::string webp_chunk(const WebPDemuxer* demuxer, const char* name) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(demuxer, name, 1, &found) == 0) return "";
  std::string bytes(found.chunk.bytes, found.chunk.bytes + found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return bytes;
}

}  // namespace

StoredPicture decode_webp(InputFile& file) {
  const std::string bytes = read_picture_file(file);
  const WebPData data = {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  const auto require = [](bool is_good) {
    if (!is_good) throw FormatError("the WebP picture is cut short or damaged");
  };
  int height = 0;
  int width = 0;
  require(WebPGetInfo(data.bytes, data.size, &width, &height) != 0);
  require_pixel_count(height, width);

  // The decoder of animations reads still pictures too.
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo canvas{};
  uint8_t* frame = nullptr;
  int time = 0;
  require(decoder && WebPAnimDecoderGetInfo(decoder.get(), &canvas) != 0 &&
          WebPAnimDecoderGetNext(decoder.get(), &frame, &time) != 0);
  Tensor pixels = Tensor::uninitialized(DType::U8, {canvas.canvas_height, canvas.canvas_width, 4});
  std::copy_n(frame, pixels.num_elements(), pixels.mutable_values<uint8_t>().data());
  const WebPDemuxer* const parts = WebPAnimDecoderGetDemuxer(decoder.get());
  return {pixels, find_orientation(webp_chunk(parts, "EXIF"), webp_chunk(parts, "XMP "))};
}

}  // namespace weft::internal
