// Finding the pictures in folders as people have them.
#pragma once

#include <filesystem>
#include <vector>

namespace weft::internal {

/// Whether its name or else its content says so. Formats that weft does not read count too, so that
/// they are reported rather than passed over.
bool is_picture(const std::filesystem::path& path);

/// The entries in order of name, without those that are hidden or that systems leave behind.
std::vector<std::filesystem::directory_entry> list_folder(const std::filesystem::path& folder);

/// The pictures at any depth, in order of name. Links are followed, except in a circle.
std::vector<std::filesystem::path> find_pictures(const std::filesystem::path& folder);

bool is_folder(const std::filesystem::path& path);

}  // namespace weft::internal
