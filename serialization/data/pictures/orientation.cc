#include "weft/serialization/data/pictures/orientation.h"

namespace weft::internal {
namespace {

/// 0 if there is none.
int exif_orientation(std::string_view tiff) {
  constexpr std::string_view kHeader("Exif\0\0", 6);
  if (tiff.starts_with(kHeader)) tiff.remove_prefix(kHeader.size());
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kLongType = 4;
  constexpr size_t kEntryBytes = 12;
  const bool is_big_endian = tiff.starts_with("MM");
  const auto number = [&](size_t offset, size_t bytes) {
    size_t value = 0;
    for (size_t byte = 0; byte < bytes && offset + bytes <= tiff.size(); ++byte) {
      const size_t at = offset + (is_big_endian ? byte : bytes - 1 - byte);
      value = value << 8 | static_cast<uint8_t>(tiff[at]);
    }
    return value;
  };
  if (number(2, 2) != 42) return 0;
  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const size_t code = number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
    return code >= 1 && code <= 8 ? static_cast<int>(code) : 1;
  }
  return 0;
}

/// It is an attribute or an element.
int xmp_orientation(std::string_view xmp) {
  for (const std::string_view key :
       {"tiff:Orientation=\"", "tiff:Orientation='", "tiff:Orientation>"}) {
    const size_t found = xmp.find(key);
    if (found == std::string_view::npos || found + key.size() >= xmp.size()) continue;
    if (const char code = xmp[found + key.size()]; code >= '1' && code <= '8') return code - '0';
  }
  return 1;
}

}  // namespace

int find_orientation(std::string_view exif, std::string_view xmp) {
  const int code = exif_orientation(exif);
  return code != 0 ? code : xmp_orientation(xmp);
}

}  // namespace weft::internal
