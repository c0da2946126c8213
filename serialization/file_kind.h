// Tells what a file is from its first bytes, whatever its name says.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace weft {

enum class FileKind : uint8_t { Unknown, Empty, Weft, Npy, Zip, Gzip, Png, Jpeg, GitLfsPointer };

/// Throws IoError if the file cannot be read.
FileKind file_kind(const std::filesystem::path& path);

/// A phrase that completes "it is ...", such as "a JPEG picture".
std::string_view to_string(FileKind kind);

}  // namespace weft
