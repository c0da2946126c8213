#include "weft/serialization/io/output.h"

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

/// An empty file that is removed with this object, unless it has been published.
class NewFile {
 public:
  NewFile(const fs::path& folder, Naming naming) {
    std::random_device random;
    name_ = folder / join_text(".weft-", random(), random(), ".partial");
    if (naming == Naming::WhenWhole && open_unnamed(folder)) return;
    path_ = name_;
    file_.emplace(name_, O_WRONLY | O_CREAT | O_EXCL, join_text("create a file in '", folder, "'"));
  }
  ~NewFile() { ::unlink(name_.c_str()); }
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  const fs::path& path() const { return path_; }

  /// File systems such as FAT refuse, and have no permissions to lose.
  void set_permissions(mode_t permissions) const { ::fchmod(file_->number(), permissions); }

  void publish(const fs::path& target, std::optional<mode_t> permissions) {
    flush(path_, permissions);
    // Only a rename replaces a file atomically, and that takes a name.
    if (path_ != name_ &&
        ::linkat(AT_FDCWD, path_.c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      std::error_code error;
      fs::copy_file(path_, name_, error);
      if (error) throw IoError("cannot write the file: ", error.message());
      flush(name_, permissions);
    }
    if (std::rename(name_.c_str(), target.c_str()) != 0) throw_system_error("write the file");
  }

 private:
  /// False on file systems such as NFS, and where /proc is missing.
  bool open_unnamed(const fs::path& folder) {
    try {
      path_ = join_text("/proc/self/fd/", file_.emplace(folder, O_WRONLY | O_TMPFILE, "").number());
    } catch (const IoError&) {
      return false;
    }
    return ::access(path_.c_str(), F_OK) == 0;
  }

  /// Opens it anew, because libzip puts a file of its own in that place.
  static void flush(const fs::path& path, std::optional<mode_t> permissions) {
    const Descriptor file(path, O_WRONLY, "write the file");
    if (permissions) ::fchmod(file.number(), *permissions);
    if (::fsync(file.number()) != 0) throw_system_error("write the file");
  }

  fs::path name_;
  fs::path path_;
  std::optional<Descriptor> file_;
};

}  // namespace

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& fill,
                  Links links, Naming naming) {
  about_file(path, [&] {
    const std::optional<mode_t> permissions = permissions_to_keep(path);
    const fs::path target = links == Links::Follow ? follow_links(path) : path;
    const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
    NewFile file(folder, naming);
    // Before any content, so that a private file is never readable.
    if (permissions) file.set_permissions(*permissions | S_IRUSR | S_IWUSR);
    fill(file.path());
    file.publish(target, permissions);
    flush_folder(folder);
  });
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
