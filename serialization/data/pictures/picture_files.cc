#include "weft/serialization/data/pictures/picture_files.h"

#include <algorithm>

#include "weft/core/system/cancellation.h"
#include "weft/core/system/log.h"
#include "weft/serialization/data/tables/numbers.h"
#include "weft/serialization/io/file_kind.h"

namespace weft::internal {
namespace {

namespace fs = std::filesystem;

bool is_clutter(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" ||
         name == "$RECYCLE.BIN" || spells(name, "thumbs.db");
}

/// Whether it is text of a kind that lies beside pictures, and so was not meant as one.
bool is_side_file(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {".txt", ".csv", ".tsv", ".json",
                                              ".xml", ".md",  ".ini", ".yaml"};
  const std::string extension = path.extension();
  return std::ranges::any_of(kExtensions, [&](auto known) { return spells(extension, known); });
}

void collect(const fs::path& folder, std::vector<fs::path>& ancestors, std::vector<fs::path>& found,
             std::vector<fs::path>& others) {
  std::error_code ignored;
  fs::path real = fs::canonical(folder, ignored);
  if (std::ranges::count(ancestors, real) > 0) return;
  ancestors.push_back(std::move(real));
  for (const fs::directory_entry& entry : list_folder(folder)) {
    CancelScope::check();
    if (entry.is_directory(ignored)) {
      collect(entry.path(), ancestors, found, others);
    } else if (is_picture(entry.path())) {
      found.push_back(entry.path());
    } else if (!is_side_file(entry.path())) {
      others.push_back(entry.path());
    }
  }
  ancestors.pop_back();
}

}  // namespace

bool is_picture(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {
      ".png",  ".jpg",  ".jpeg", ".jpe", ".jfif", ".gif", ".bmp", ".tif",   ".tiff", ".webp",
      ".heic", ".avif", ".heif", ".ppm", ".pgm",  ".pbm", ".dcm", ".dicom", ".jp2",  ".jxl"};
  const std::string extension = path.extension();
  if (std::ranges::any_of(kExtensions, [&](auto known) { return spells(extension, known); })) {
    return true;
  }
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  try {
    return is_picture(file_kind(path));
  } catch (const IoError&) {
    return false;
  }
}

std::vector<fs::directory_entry> list_folder(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    if (!is_clutter(at->path().filename().native())) entries.push_back(*at);
  }
  if (error) throw IoError(folder, ": cannot read the folder: ", error.message());
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> find_pictures(const fs::path& folder) {
  // A link to the folder above would bring in the pictures of the other classes.
  std::error_code ignored;
  std::vector<fs::path> ancestors = {fs::canonical(folder, ignored).parent_path()};
  std::vector<fs::path> found;
  std::vector<fs::path> others;
  collect(folder, ancestors, found, others);
  if (!others.empty()) {
    log_message(LogLevel::Warning, others[0], " is no picture that weft knows, and is left out",
                others.size() > 1 ? join_text(", as are ", others.size() - 1, " more files") : "");
  }
  return found;
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return path != "-" && fs::is_directory(path, ignored);
}

}  // namespace weft::internal
