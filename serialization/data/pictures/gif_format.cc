// GIF through giflib.
#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <gif_lib.h>

#include "weft/core/error.h"
#include "weft/serialization/data/pictures/stored_picture.h"

namespace weft::internal {
namespace {

int read_gif_bytes(GifFileType* gif, GifByteType* destination, int count) {
  std::string_view& rest = *static_cast<std::string_view*>(gif->UserData);
  const size_t given = rest.copy(reinterpret_cast<char*>(destination), count);
  rest.remove_prefix(given);
  return static_cast<int>(given);
}

void require_gif(bool is_good) {
  if (!is_good) throw FormatError("the GIF is cut short or damaged");
}

/// Reads up to the pixels of the first frame, and returns its transparent index.
int find_first_frame(GifFileType* gif) {
  GraphicsControlBlock control = {.TransparentColor = NO_TRANSPARENT_COLOR};
  GifRecordType record = UNDEFINED_RECORD_TYPE;
  while (DGifGetRecordType(gif, &record) == GIF_OK && record == EXTENSION_RECORD_TYPE) {
    int code = 0;
    GifByteType* block = nullptr;
    require_gif(DGifGetExtension(gif, &code, &block) == GIF_OK);
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr)
      DGifExtensionToGCB(block[0], block + 1, &control);
    while (block != nullptr) require_gif(DGifGetExtensionNext(gif, &block) == GIF_OK);
  }
  require_gif(record == IMAGE_DESC_RECORD_TYPE && DGifGetImageDesc(gif) == GIF_OK);
  return control.TransparentColor;
}

/// The frame's rows, in the order in which they are stored.
std::vector<int> stored_gif_rows(const GifImageDesc& frame) {
  using Passes = std::vector<std::pair<int, int>>;
  std::vector<int> rows;
  for (const auto& [first, step] :
       frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int row = first; row < frame.Height; row += step) rows.push_back(row);
  }
  return rows;
}

}  // namespace

StoredPicture decode_gif(InputFile& file) {
  const std::string bytes = read_picture_file(file);
  std::string_view rest = bytes;
  const auto close = [](GifFileType* opened) { DGifCloseFile(opened, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&rest, read_gif_bytes, nullptr));
  require_gif(gif != nullptr);
  const int transparent = find_first_frame(gif.get());
  const GifImageDesc& frame = gif->Image;
  const ColorMapObject* const palette = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
  require_gif(palette != nullptr && frame.Width > 0);
  const int64_t height = std::max(gif->SHeight, frame.Top + frame.Height);
  const int64_t width = std::max(gif->SWidth, frame.Left + frame.Width);
  require_pixel_count(height, width);

  std::vector<GifPixelType> indices(height * width, std::max(transparent, 0));
  for (const int row : stored_gif_rows(frame)) {
    GifPixelType* const line = &indices[(frame.Top + row) * width + frame.Left];
    require_gif(DGifGetLine(gif.get(), line, frame.Width) == GIF_OK);
  }
  Tensor pixels = Tensor::uninitialized(DType::U8, {height, width, 4});
  for (uint8_t* out = pixels.mutable_values<uint8_t>().data(); const int index : indices) {
    const GifColorType colour =
        index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
    *out++ = colour.Red;
    *out++ = colour.Green;
    *out++ = colour.Blue;
    *out++ = index == transparent ? 0 : 255;
  }
  return {pixels};
}

}  // namespace weft::internal
