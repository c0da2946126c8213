// The `weft` program: parses the arguments, runs a subcommand and turns its outcome into a status.
#include <charconv>
#include <clocale>
#include <cmath>
#include <csignal>
#include <iostream>
#include <new>

#include <CLI/CLI.hpp>

#include "tools/cli/command.h"
#include "tools/cli/text.h"

namespace weft::cli {
namespace {

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

CLI::Option* bind(CLI::App& app, const Option& option, bool* target) {
  return app.add_flag(option.names, *target, option.help);
}

CLI::Option* bind(CLI::App& app, const Option& option, std::string* target) {
  const auto not_empty = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  return app.add_option(option.names, *target, option.help)->check(not_empty);
}

CLI::Option* bind(CLI::App& app, const Option& option, std::vector<std::string>* target) {
  const bool is_positional = !option.names.starts_with('-');
  return app.add_option(option.names, *target, option.help)->allow_extra_args(is_positional);
}

/// CLI11's own conversion reads "010" as 8 and lets NaN through its range checks.
template <typename Number>
CLI::Option* bind(CLI::App& app, const Option& option, Number* target) {
  const auto convert = [target, name = option.names](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), *target);
    if (error != std::errc() || *end != '\0' || !std::isfinite(*target) || *target <= 0) {
      throw UsageError(name, " takes a positive ", std::integral<Number> ? "whole " : "",
                       "number, not '", text, "'");
    }
  };
  return app.add_option_function<std::string>(option.names, convert, option.help);
}

void add_subcommand(CLI::App& app, const Command& command) {
  CLI::App& subcommand = *app.add_subcommand(command.name, command.summary);
  subcommand.footer("Example: " + command.example);
  for (const Option& option : command.options) {
    CLI::Option* added =
        std::visit([&](auto* target) { return bind(subcommand, option, target); }, option.target);
    added->type_name(option.value_name)->required(!option.names.starts_with('-'));
  }
}

void dispatch(int count, char** words) {
  const Command commands[] = {run_command(), inspect_command(), bench_command()};
  CLI::App app("Runs, describes and times neural networks on the CPU.", "weft");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(0, 1);
  for (const Command& command : commands) add_subcommand(app, command);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty()) throw UsageError(error.what());
  }
  std::string names;
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
    names += join_text(names.empty() ? "" : ", ", command.name);
  }
  const std::string found = count > 1 ? join_text(", not '", words[1], "'") : "";
  throw UsageError("expected a subcommand (", names, ")", found);
}

int fail(int status, std::string_view message) {
  std::cerr << "weft: " << printable_lines(message) << '\n';
  if (status == kWrongUsage) std::cerr << "See `weft --help` and `weft SUBCOMMAND --help`.\n";
  return status;
}

}  // namespace
}  // namespace weft::cli

int main(int count, char** words) {
  using namespace weft::cli;
  // Names are measured and escaped as UTF-8. Numbers keep the C locale.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // A file size limit then fails the write, which removes the temporary file.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    dispatch(count, words);
  } catch (const UsageError& error) {
    return fail(kWrongUsage, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kRefused, "out of memory");
  } catch (const std::exception& error) {
    return fail(kRefused, error.what());
  }
  return std::cout.flush() ? 0 : fail(kRefused, "cannot write the results to stdout");
}
