// A subcommand as plain data. Only main.cc includes CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "weft/core/error.h"

namespace weft::cli {

/// Ends the program with status 2. Any other exception ends it with 1.
class UsageError : public Error {
 public:
  using Error::Error;
};

struct Option {
  /// "MODEL" for a required positional argument, or such as "--threads".
  std::string names;
  /// What the help calls its value, such as "N".
  std::string value_name;
  /// Where the value goes. A bool is a flag, a vector may be repeated, a number must be positive.
  std::variant<bool*, int64_t*, double*, std::string*, std::vector<std::string>*> target;
  std::string help;
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  /// They point into what `run` holds.
  std::vector<Option> options;
  std::function<void()> run;
};

// One per file. A new one is added to the list in main.cc.
Command run_command();
Command inspect_command();
Command bench_command();

/// The settings of every subcommand that computes.
struct ComputeSettings {
  /// Adds their options to the command, and has it apply them before it runs.
  void attach(Command& command);

  int64_t threads = 0;
  std::string precision = "f32";
};

}  // namespace weft::cli
