// What the tests of every file format ask.
#pragma once

#include <csignal>
#include <string>

#include <gmock/gmock.h>
#include <sys/resource.h>

#include "tests/support/folders.h"
#include "weft/core/error.h"

namespace weft::test {

/// Matches a function that throws E with a message holding all these texts.
template <typename E, typename... Texts>
auto refuses(const Texts&... texts) {
  return testing::ThrowsMessage<E>(testing::AllOf(testing::HasSubstr(texts)...));
}

/// `load(path)` must refuse every beginning of `bytes`, naming the file.
template <typename Load>
void expect_every_cut_refused(const std::string& bytes, const Load& load) {
  const ScratchFolder folder;
  for (size_t size = 0; size < bytes.size(); ++size) {
    const auto path = folder.write("cut", bytes.substr(0, size));
    ASSERT_THAT([&] { load(path); }, refuses<FormatError>(path.string())) << "size " << size;
  }
}

/// Flips one bit of each byte in turn. `accepts(path)` loads the file and tells whether what it got
/// is right; it may also throw an Error.
template <typename Accepts>
void expect_no_flip_misread(const std::string& bytes, const Accepts& accepts) {
  const ScratchFolder folder;
  for (size_t position = 0; position < bytes.size(); ++position) {
    std::string altered = bytes;
    altered[position] = static_cast<char>(altered[position] ^ (1 << position % 8));
    try {
      ASSERT_TRUE(accepts(folder.write("altered", altered))) << "byte " << position;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::HasSubstr("altered: ")) << "byte " << position;
    }
  }
}

/// While it lives, writing past the given size of any file fails, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &previous_);
    const rlimit limit = {bytes, previous_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &previous_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit previous_ = {};
};

}  // namespace weft::test
