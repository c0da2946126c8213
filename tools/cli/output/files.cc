#include "tools/cli/output/files.h"

#include <atomic>
#include <exception>
#include <fstream>

#include "tools/cli/command.h"
#include "tools/cli/signals.h"
#include "weft/serialization/io/output.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

std::atomic<const char*> unfinished_file = nullptr;

void remove_and_end(int signal) {
  ::unlink(unfinished_file);
  end_by(signal);
}

/// Leaves `replace_file` without being an Error, which would gain the output's name.
struct Abandoned {
  std::exception_ptr cause;
};

}  // namespace

void write_file(const std::string& path, const std::function<void(std::ostream&)>& fill) {
  try {
    internal::replace_file(path, [&](const fs::path& temporary) {
      unfinished_file = temporary.c_str();
      const SignalScope signals({SIGINT, SIGTERM, SIGHUP, SIGPIPE}, remove_and_end);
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

void require_output(const std::string& path, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code either_is_missing;
    if (fs::equivalent(path, input, either_is_missing)) {
      throw UsageError("'", path, "' is one of the inputs; write to another file");
    }
  }
  try {
    internal::replace_file(path, [](const fs::path&) { throw Abandoned{}; });
  } catch (const Abandoned&) {
    return;  // It came as far as the content.
  }
}

}  // namespace weft::cli
