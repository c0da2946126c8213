#include "weft/serialization/io/signatures.h"

#include <algorithm>
#include <utility>

namespace weft::internal {
namespace {

using namespace std::string_view_literals;

constexpr std::pair<std::string_view, FileKind> kSignatures[] = {
    {kWeftMagic, FileKind::Weft},     {kNpyMagic, FileKind::Npy},
    {"PK\x03\x04", FileKind::Zip},    {"PK\x05\x06", FileKind::Zip},
    {"\x1f\x8b", FileKind::Gzip},     {"\x89PNG", FileKind::Png},
    {"\xff\xd8\xff", FileKind::Jpeg}, {"GIF87a", FileKind::Gif},
    {"GIF89a", FileKind::Gif},        {"II*\0"sv, FileKind::Tiff},
    {"MM\0*"sv, FileKind::Tiff},      {"II+\0"sv, FileKind::Tiff},
    {"MM\0+"sv, FileKind::Tiff},      {"version https://git-lfs", FileKind::GitLfsPointer},
};

bool holds_at(std::string_view start, size_t offset, std::string_view bytes) {
  return start.size() >= offset && start.substr(offset).starts_with(bytes);
}

/// The length of the header in eight bytes, which is under 4 GiB, and then the header's JSON.
bool is_safetensors(std::string_view start) { return holds_at(start, 4, "\0\0\0\0{"sv); }

/// Field 1 of a ModelProto, a small ir_version, and then the tag of one of its other fields.
bool is_onnx(std::string_view start) {
  constexpr std::string_view kTags = "\x12\x1a\x22\x28\x32\x3a\x42\x72\xa2\xca\xd2";
  return start.size() > 2 && start[0] == '\x08' && start[1] > 0 && start[1] < 64 &&
         kTags.find(start[2]) != std::string_view::npos;
}

/// Two zeros, the code of an element type, and a rank.
bool is_idx(std::string_view start) {
  return start.size() > 3 && start.starts_with("\0\0"sv) && start[3] > 0 && start[3] <= 8 &&
         "\x08\x09\x0b\x0c\x0d\x0e"sv.find(start[2]) != std::string_view::npos;
}

/// Such as "P6", a line end, and a comment or the width. A table could start with "P1" too.
bool is_netpbm(std::string_view start) {
  if (start.size() < 4 || start[0] != 'P' || start[1] < '1' || start[1] > '6') return false;
  const size_t next = std::min(start.find_first_not_of(" \r\n", 2), start.size());
  const size_t end = std::min(start.find_first_not_of("0123456789", next), start.size());
  return next > 2 && (holds_at(start, next, "#") || (end > next && holds_at(start, end, " ")));
}

FileKind picture_kind(std::string_view start) {
  constexpr std::string_view kBrands[] = {"ftypheic", "ftypheix", "ftypmif1", "ftypavif"};
  if (start.starts_with("RIFF") && holds_at(start, 8, "WEBP")) return FileKind::Webp;
  if ((start.starts_with("BM") && holds_at(start, 6, "\0\0\0\0"sv)) || is_netpbm(start))
    return FileKind::Bitmap;
  return std::ranges::any_of(kBrands, [&](auto brand) { return holds_at(start, 4, brand); })
             ? FileKind::OtherPicture
             : FileKind::Unknown;
}

}  // namespace

FileKind kind_of(std::string_view start) {
  if (start.empty()) return FileKind::Empty;
  // A header's length may begin with any bytes, such as gzip's two.
  if (is_safetensors(start)) return FileKind::Safetensors;
  for (const auto& [signature, kind] : kSignatures) {
    if (start.starts_with(signature)) return kind;
  }
  if (is_onnx(start)) return FileKind::Onnx;
  if (is_idx(start)) return FileKind::Idx;
  return picture_kind(start);
}

}  // namespace weft::internal
