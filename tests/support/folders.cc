#include "tests/support/folders.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace weft::test {

namespace fs = std::filesystem;

fs::path source_folder() { return WEFT_SOURCE_FOLDER; }
fs::path program_folder() { return WEFT_PROGRAM_FOLDER; }
fs::path protoc() { return WEFT_PROTOC; }

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void write_file(const fs::path& path, std::string_view content) {
  // Truncating makes ext4 flush, which would slow the tests that write thousands of files.
  fs::remove(path);
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "weft-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  // `tools/dev fuzz` takes its seeds from what is kept.
  if (const char* const keep = std::getenv("WEFT_KEEP_TEST_FILES"))
    fs::copy(path_, keep / path_.filename(),
             fs::copy_options::recursive | fs::copy_options::skip_symlinks, ignored);
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(std::string_view name, std::string_view content) const {
  write_file(path_ / name, content);
  return path_ / name;
}

std::vector<std::string> ScratchFolder::names() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(path_)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

}  // namespace weft::test
