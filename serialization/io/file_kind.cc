#include "weft/serialization/io/file_kind.h"

#include "weft/serialization/io/input.h"

namespace weft::internal {

FileKind file_kind(const std::filesystem::path& path) {
  return about_file(path, [&] { return InputFile(path).kind(); });
}

std::string_view to_string(FileKind kind) {
  switch (kind) {
    case FileKind::Empty:
      return "empty";
    case FileKind::Weft:
      return "a .weft model";
    case FileKind::Onnx:
      return "an ONNX model";
    case FileKind::Safetensors:
      return "a safetensors file";
    case FileKind::Npy:
      return "an .npy array";
    case FileKind::Idx:
      return "an IDX array";
    case FileKind::Zip:
      return "a zip or .npz archive";
    case FileKind::Gzip:
      return "compressed with gzip";
    case FileKind::Png:
      return "a PNG picture";
    case FileKind::Jpeg:
      return "a JPEG picture";
    case FileKind::Webp:
      return "a WebP picture";
    case FileKind::Gif:
      return "a GIF picture";
    case FileKind::Tiff:
      return "a TIFF picture";
    case FileKind::Bitmap:
      return "a BMP or Netpbm picture";
    case FileKind::OtherPicture:
      return "a picture in a format that weft does not read";
    case FileKind::GitLfsPointer:
      return "a Git LFS pointer (run `git lfs pull`)";
    case FileKind::Unknown:
      break;
  }
  return "of an unknown format";
}

}  // namespace weft::internal
