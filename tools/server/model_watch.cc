#include "tools/server/model_watch.h"

#include <set>

#include <sys/stat.h>

#include "weft/core/error.h"

namespace weft::server {
namespace {

namespace fs = std::filesystem;

std::string stamp_of_file(const fs::path& path) {
  struct stat file = {};
  if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return "";
  return join_text(path.filename(), ' ', file.st_ino, ' ', file.st_size, ' ', file.st_ctim.tv_sec,
                   '.', file.st_ctim.tv_nsec);
}

/// Of a folder, only the kinds of file that a model has count, and so no log that is written there.
std::string stamp_of(const fs::path& path) {
  std::set<std::string> stamps = {stamp_of_file(path)};
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    const fs::path extension = entry->path().extension();
    if (extension == ".json" || extension == ".safetensors" || extension == ".jinja")
      stamps.insert(stamp_of_file(entry->path()));
  }
  return join_text(stamps);
}

}  // namespace

ModelWatch::ModelWatch(fs::path path)
    : path_(std::move(path)), loaded_(stamp_of(path_)), seen_(loaded_) {}

bool ModelWatch::has_changed() {
  const std::string before = std::exchange(seen_, stamp_of(path_));
  return seen_ == before && std::exchange(loaded_, seen_) != seen_;
}

}  // namespace weft::server
