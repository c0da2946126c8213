// Writing files so that a failure or a crash leaves the previous content whole.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "weft/core/tensor.h"
#include "weft/serialization/io/descriptor.h"

namespace weft::internal {

/// What becomes of a symbolic link at the path of a new file.
enum class Links : uint8_t { Follow, Replace };

/// Where the system allows, a new file has no name until it is whole, so that a killed process
/// leaves nothing behind. A writer that itself renames a file into that place needs a name from the
/// start.
enum class Naming : uint8_t { WhenWhole, AtOnce };

/// Calls `fill` with a path to an empty file beside `path`, flushes that file to the disk and
/// renames it to `path`. A file that was there passes on its permissions. If anything fails, the
/// new file is removed and the error names `path`.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path&)>& fill,
                  Links links = Links::Follow, Naming naming = Naming::WhenWhole);

/// Appends to a file that exists, without buffering.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);

  void write(std::string_view bytes);
  int64_t position() const { return position_; }

 private:
  Descriptor file_;
  int64_t position_ = 0;
};

/// The memory of a contiguous tensor.
inline std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), static_cast<size_t>(tensor.num_bytes())};
}

}  // namespace weft::internal
