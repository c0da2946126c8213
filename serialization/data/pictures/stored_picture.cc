#include "weft/serialization/data/pictures/stored_picture.h"

#include "weft/core/error.h"
#include "weft/serialization/data/image.h"

namespace weft::internal {

void require_pixel_count(int64_t height, int64_t width) {
  if (height <= 0 || width <= 0) throw FormatError("the picture has no pixels");
  if (height > kMaxImagePixels / width) {
    throw Unsupported("the picture is ", width, " by ", height, " pixels, but the limit is ",
                      kMaxImagePixels, " pixels");
  }
}

std::string read_picture_file(InputFile& file) {
  constexpr int64_t kMaxFileBytes = int64_t{1} << 30;
  if (file.size() > kMaxFileBytes)
    throw Unsupported("the picture takes ", file.size(), " bytes, but the limit is ",
                      kMaxFileBytes);
  return file.read_text(file.size(), "the picture");
}

}  // namespace weft::internal
