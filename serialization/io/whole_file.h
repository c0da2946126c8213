// Files that appear whole or not at all.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

namespace weft {

/// Has `fill` write the file's content, and then replaces the file atomically. If anything throws,
/// an existing file stays as it was and nothing is left beside it.
void write_whole_file(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& fill);

/// Throws IoError if the file could not be written, so that long work is not done for nothing.
void require_writable(const std::filesystem::path& path);

/// For a signal handler that ends the program: removes what `write_whole_file` has begun. That has
/// a name only on file systems such as NFS; elsewhere the system removes it.
void discard_unfinished_file() noexcept;

}  // namespace weft
