// An open file descriptor, and the wording of errors about files.
#pragma once

#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include "weft/core/error.h"

namespace weft::internal {

/// Returns `body()`. An Error on its way out starts with the file's name.
template <typename Body>
decltype(auto) about_file(const std::filesystem::path& path, const Body& body) {
  return with_context([&] { return path.empty() ? "\"\"" : path.string(); }, body);
}

/// Reports the system call that has just failed.
[[noreturn]] inline void throw_system_error(std::string_view action) {
  const int code = errno;
  throw IoError("cannot ", action, ": ", std::generic_category().message(code));
}

class Descriptor {
 public:
  /// Throws IoError saying that `action` is impossible.
  Descriptor(const std::filesystem::path& path, int flags, std::string_view action)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (number_ < 0) throw_system_error(action);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(number_); }

  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace weft::internal
