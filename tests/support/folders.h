// The folders that tests read and write, and whole files as strings.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace weft::test {

/// The root of the checkout.
std::filesystem::path source_folder();
/// Where the build puts its programs.
std::filesystem::path program_folder();
/// The protobuf compiler that the build uses.
std::filesystem::path protoc();

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view content);

/// A new empty folder, removed with all that it holds when this object goes.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  /// Writes a file here and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view content) const;
  /// The names of the entries, sorted.
  std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

}  // namespace weft::test
