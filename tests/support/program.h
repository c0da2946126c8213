// Runs a real program, as a user's shell would.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weft::test {

struct Outcome {
  /// The exit status, or 128 plus the signal that ended the program.
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs `command` in `folder` with the file `input` as its stdin, and waits for it.
Outcome run_program(const std::vector<std::string>& command, const std::filesystem::path& folder,
                    const std::filesystem::path& input = "/dev/null");

}  // namespace weft::test
