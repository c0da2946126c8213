// Bytes that readers can open by a path, and that touch no disk.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace weft::internal {

class MemoryFile {
 public:
  /// Throws IoError.
  explicit MemoryFile(std::string_view content);

  /// It lasts as long as this object.
  std::filesystem::path path() const;

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace weft::internal
