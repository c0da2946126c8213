// A subcommand as plain data. Only main.cc includes CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/tools/tasks/messages.h"

namespace weft::cli {

/// Ends the program with status 2. Any other exception ends it with 1.
using tasks::UsageError;

struct Option {
  /// "MODEL" for a positional argument, or such as "--threads".
  std::string names;
  /// What the help calls its value, such as "N".
  std::string value_name;
  /// Where the value goes. A bool is a flag and a vector may be repeated. A number must be
  /// positive; an optional one may also be zero.
  std::variant<bool*, int64_t*, double*, std::optional<int64_t>*, std::optional<double>*,
               std::string*, std::vector<std::string>*>
      target;
  std::string help;
  bool is_required = false;
  /// The heading that the help lists it under.
  std::string group = "Options";
};

inline constexpr bool kRequired = true;

struct Command {
  /// Adds options under a heading of their own.
  void add_group(const std::string& heading, std::vector<Option> group);

  std::string name;
  std::string summary;
  /// At most 70 characters, or the help would break the line.
  std::string example;
  /// They point into what `run` holds.
  std::vector<Option> options;
  std::function<void()> run;
};

// One per file. A new one is added to the list in main.cc.
Command run_command();
Command generate_command();
Command train_command();
Command eval_command();
Command new_command();
Command inspect_command();
Command convert_command();
Command bench_command();
Command serve_command();

/// Throws UsageError unless `value` is one of `choices`, or empty.
void require_choice(std::string_view option, std::string_view value,
                    const std::vector<std::string_view>& choices);

/// What `value` stands for, or nothing if it is empty. Throws UsageError unless it is a choice.
template <typename T>
std::optional<T> choose(std::string_view option, std::string_view value,
                        std::initializer_list<std::pair<std::string_view, T>> choices) {
  std::vector<std::string_view> names;
  for (const auto& [name, meaning] : choices) {
    if (name == value) return meaning;
    names.push_back(name);
  }
  require_choice(option, value, names);
  return {};
}

/// Reads a list such as "0.5,0.25". Throws UsageError, which shows `example`.
template <typename Number>
std::vector<Number> parse_numbers(std::string_view option, std::string_view text,
                                  std::string_view example);

/// The settings of every subcommand that computes.
struct ComputeSettings {
  /// Adds their options to the command, and has it apply them before it runs.
  void attach(Command& command);
  CompileOptions options() const;

  int64_t threads = 0;
  std::string precision = "f32";
  std::string kernels;
  std::string max_memory;
  int64_t max_rounds = 1'000'000;
};

}  // namespace weft::cli
