// Tells what a file is from its first bytes, whatever its name says.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace weft::internal {

enum class FileKind : uint8_t {
  Unknown,
  Empty,
  Weft,
  /// ONNX has no signature, so this means that the file starts as an ONNX model does.
  Onnx,
  Safetensors,
  Npy,
  Idx,
  Zip,
  Gzip,
  Png,
  Jpeg,
  Webp,
  Gif,
  Tiff,
  /// BMP or Netpbm.
  Bitmap,
  /// HEIC, AVIF and others that weft does not read.
  OtherPicture,
  GitLfsPointer,
};

constexpr bool is_picture(FileKind kind) {
  return kind >= FileKind::Png && kind <= FileKind::OtherPicture;
}

/// Throws IoError if the file cannot be read.
FileKind file_kind(const std::filesystem::path& path);

/// A phrase that completes "it is ...", such as "a JPEG picture".
std::string_view to_string(FileKind kind);

}  // namespace weft::internal
