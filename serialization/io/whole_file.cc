#include "weft/serialization/io/whole_file.h"

#include <atomic>
#include <exception>
#include <fstream>

#include "weft/serialization/io/output.h"

namespace weft {
namespace {

std::atomic<const char*> unfinished_file = nullptr;

/// While it lives, its file is the one to discard, unless another thread's was there first.
class UnfinishedFile {
 public:
  explicit UnfinishedFile(const char* path) : path_(path) {
    const char* none = nullptr;
    unfinished_file.compare_exchange_strong(none, path_);
  }
  ~UnfinishedFile() { unfinished_file.compare_exchange_strong(path_, nullptr); }
  UnfinishedFile(const UnfinishedFile&) = delete;
  UnfinishedFile& operator=(const UnfinishedFile&) = delete;

 private:
  const char* path_;
};

/// Leaves `replace_file` without being an Error, which would gain the output's name.
struct Abandoned {
  std::exception_ptr cause;
};

}  // namespace

void write_whole_file(const std::filesystem::path& path,
                      const std::function<void(std::ostream&)>& fill) {
  try {
    internal::replace_file(path, [&](const std::filesystem::path& temporary) {
      const UnfinishedFile unfinished(temporary.c_str());
      std::ofstream file(temporary, std::ios::binary);
      try {
        file.exceptions(std::ios::failbit | std::ios::badbit);
        fill(file);
        file.close();
      } catch (const std::ios::failure&) {
        internal::throw_system_error("write the file");
      } catch (const Error&) {
        throw Abandoned{std::current_exception()};
      }
    });
  } catch (const Abandoned& abandoned) {
    std::rethrow_exception(abandoned.cause);
  }
}

void require_writable(const std::filesystem::path& path) {
  try {
    internal::replace_file(path, [](const std::filesystem::path&) { throw Abandoned{}; });
  } catch (const Abandoned&) {
    return;  // It came as far as the content.
  }
}

void discard_unfinished_file() noexcept {
  if (const char* path = unfinished_file) ::unlink(path);
}

}  // namespace weft
