// The bytes that each kind of file starts with.
#pragma once

#include <string_view>

#include "weft/serialization/file_kind.h"

namespace weft::internal {

/// Field 1 of a protobuf message, holding "weft".
inline constexpr std::string_view kWeftMagic = "\x0a\x04weft";
inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct Signature {
  FileKind kind;
  std::string_view start;
  std::string_view description;
};

inline constexpr Signature kSignatures[] = {
    {FileKind::Weft, kWeftMagic, "a .weft model"},
    {FileKind::Npy, kNpyMagic, "an .npy array"},
    {FileKind::Zip, "PK\x03\x04", "a zip or .npz archive"},
    {FileKind::Zip, "PK\x05\x06", "a zip or .npz archive"},
    {FileKind::Gzip, "\x1f\x8b", "compressed with gzip"},
    {FileKind::Png, "\x89PNG", "a PNG picture"},
    {FileKind::Jpeg, "\xff\xd8\xff", "a JPEG picture"},
    {FileKind::GitLfsPointer, "version https://git-lfs", "a Git LFS pointer (run `git lfs pull`)"},
};

}  // namespace weft::internal
