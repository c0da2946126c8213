#include "weft/serialization/internal/output.h"

#include <cstdio>
#include <optional>
#include <random>

#include <sys/stat.h>

namespace weft::internal {
namespace {

namespace fs = std::filesystem;

/// Where the links from `path` end, whether or not a file is there.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  for (int link = 0; link < kMaxLinks; ++link) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
  throw IoError("cannot write the file: its symbolic links form a loop");
}

/// The permissions of the file at `path`, if there is one. Throws if it must not be replaced.
std::optional<mode_t> permissions_to_keep(const fs::path& path) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  if (S_ISDIR(status.st_mode)) throw IoError("it is a folder; name a file inside it");
  if (!S_ISREG(status.st_mode)) throw IoError("it is a pipe or a device; name a regular file");
  if (::access(path.c_str(), W_OK) != 0) throw_system_error("replace the file");
  return status.st_mode & 0777;
}

/// Makes the rename durable. The file is in place by now and some file systems cannot do this,
/// so a failure is not reported.
void flush_folder(const fs::path& folder) {
  const int number = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (number < 0) return;
  ::fsync(number);
  ::close(number);
}

void replace(const fs::path& path, const std::function<void(const fs::path&)>& fill, Links links) {
  const std::optional<mode_t> permissions = permissions_to_keep(path);
  const fs::path target = links == Links::Follow ? follow_links(path) : path;
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  std::random_device random;
  const fs::path temporary = folder / join_text(".weft-", random(), random(), ".partial");
  const Descriptor created(temporary, O_WRONLY | O_CREAT | O_EXCL,
                           join_text("create a file in '", folder, "'"));
  try {
    // Before any content, so that a private file is never readable. File systems such as FAT
    // refuse, and have no permissions to lose.
    if (permissions) ::fchmod(created.number(), *permissions | S_IRUSR | S_IWUSR);
    fill(temporary);
    // Opened anew, because libzip puts a file of its own in that place.
    const Descriptor filled(temporary, O_WRONLY, "write the file");
    if (permissions) ::fchmod(filled.number(), *permissions);
    if (::fsync(filled.number()) != 0) throw_system_error("write the file");
    if (std::rename(temporary.c_str(), target.c_str()) != 0) throw_system_error("write the file");
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
  flush_folder(folder);
}

}  // namespace

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& fill,
                  Links links) {
  about_file(path, [&] { replace(path, fill, links); });
}

OutputFile::OutputFile(const fs::path& path) : file_(path, O_WRONLY | O_APPEND, "write the file") {}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.number(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw_system_error("write the file");
    bytes.remove_prefix(written);
    position_ += written;
  }
}

}  // namespace weft::internal
