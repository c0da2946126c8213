// Reading zip archives that may be damaged. Callers add the file's name to errors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/serialization/io/input.h"

struct zip;

namespace weft::internal {

/// Opens an archive with libzip's `flags`.
std::unique_ptr<zip, void (*)(zip*)> open_zip(const std::filesystem::path& path, int flags);

/// Whether this is a folder, or a file that macOS adds to the archives it makes.
bool is_clutter(std::string_view name);

class ZipReader {
 public:
  struct Member {
    std::string name;
    uint64_t index = 0;
    /// What the archive claims that it unpacks to. No more than this is ever read.
    uint64_t bytes = 0;
  };

  explicit ZipReader(const std::filesystem::path& path);

  /// All but the clutter.
  const std::vector<Member>& members() const { return members_; }
  /// The stream may outlive the reader. Its checksum is checked when its end is read.
  std::unique_ptr<Input> open(const Member& member) const;

 private:
  int64_t file_bytes_ = 0;
  std::shared_ptr<zip> archive_;
  std::vector<Member> members_;
};

}  // namespace weft::internal
