#include "tests/project/sources.h"

#include <algorithm>

#include "tests/support/folders.h"

namespace weft::test {

namespace fs = std::filesystem;

std::vector<SourceFile> source_files(std::initializer_list<std::string_view> places,
                                     std::initializer_list<std::string_view> extensions) {
  std::vector<SourceFile> files;
  const auto consider = [&](const fs::path& path) {
    if (fs::is_regular_file(path) && std::ranges::count(extensions, path.extension().string())) {
      files.push_back({path.lexically_relative(source_folder()), read_file(path)});
    }
  };
  for (const std::string_view place : places) {
    const fs::path path = source_folder() / place;
    consider(path);
    if (!fs::is_directory(path)) continue;
    for (const auto& entry : fs::recursive_directory_iterator(path)) consider(entry.path());
  }
  return files;
}

std::vector<std::string_view> trimmed_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line.remove_prefix(std::min(line.find_first_not_of(" \t\r"), line.size()));
    lines.push_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  }
  return lines;
}

}  // namespace weft::test
