// The `weft` program: parses the arguments, runs a subcommand and turns its outcome into a status.
#include <charconv>
#include <cmath>
#include <csignal>
#include <iostream>
#include <new>

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <unistd.h>

#include "tools/cli/command.h"
#include "tools/cli/messages.h"
#include "tools/cli/ranks.h"
#include "weft/ops/machine.h"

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
template <typename Number, typename Target>
CLI::Option* bind_number(CLI::App& app, const Option& option, Target* target) {
  constexpr bool kMayBeZero = !std::same_as<Number, Target>;
  const auto convert = [target, name = option.names](const std::string& text) {
    Number number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || *end != '\0' || !std::isfinite(number) || number < 0 ||
        (number == 0 && !kMayBeZero)) {
      throw UsageError(name, " takes ", kMayBeZero ? "zero or " : "", "a positive ",
                       std::integral<Number> ? "whole " : "", "number, not '", text, "'");
    }
    *target = number;
  };
  return app.add_option_function<std::string>(option.names, convert, option.help);
}

template <typename Number>
CLI::Option* bind(CLI::App& app, const Option& option, Number* target) {
  return bind_number<Number>(app, option, target);
}

template <typename Number>
CLI::Option* bind(CLI::App& app, const Option& option, std::optional<Number>* target) {
  return bind_number<Number>(app, option, target);
}

std::string version() {
  return join_text("weft " WEFT_VERSION "\noneDNN ", onednn_version(), "\ninstruction set ",
                   instruction_set());
}

void add_subcommand(CLI::App& app, const Command& command) {
  CLI::App& subcommand = *app.add_subcommand(command.name, command.summary);
  subcommand.get_help_ptr()->group(Option().group);
  subcommand.footer("Example: " + command.example);
  for (const Option& option : command.options) {
    CLI::Option* added =
        std::visit([&](auto* target) { return bind(subcommand, option, target); }, option.target);
    added->type_name(option.value_name)->required(option.is_required)->group(option.group);
  }
}

void dispatch(int count, char** words) {
  const Command commands[] = {run_command(),     generate_command(), train_command(),
                              eval_command(),    new_command(),      inspect_command(),
                              convert_command(), bench_command(),    serve_command()};
  CLI::App app("Runs, trains, converts, times and serves neural networks on the CPU.", "weft");
  app.set_version_flag("--version", version,
                       "Print the versions of weft and oneDNN, and the instruction set");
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

/// A file would otherwise take the number of a closed stream, and get what is meant for that. The
/// stand-ins are open the wrong way round, so that using them still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0)
      ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

int fail(int status, std::string_view message) {
  std::cout.flush();
  complain(message);
  if (status == kWrongUsage) std::cerr << "See `weft --help` and `weft SUBCOMMAND --help`.\n";
  return status;
}

}  // namespace
}  // namespace weft::cli

int main(int count, char** words) {
  using namespace weft::cli;
  occupy_closed_streams();
  weft::set_log_handler(print_log);
  // A file size limit then fails the write, which removes the temporary file.
  std::signal(SIGXFSZ, SIG_IGN);
  // A closed pipe ends the program quietly, even if its parent ignores that signal.
  std::signal(SIGPIPE, SIG_DFL);
  try {
    const bool trains = count > 1 && std::string_view(words[1]) == "train";
    run_on_ranks(trains, [&] { dispatch(count, words); });
  } catch (const UsageError& error) {
    return fail(kWrongUsage, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kRefused, "out of memory");
  } catch (const std::exception& error) {
    return fail(kRefused, error.what());
  }
  return std::cout.flush() ? 0 : fail(kRefused, "cannot write the results to stdout");
}
