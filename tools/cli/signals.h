// Signals that would end the program.
#pragma once

#include <csignal>
#include <initializer_list>
#include <utility>
#include <vector>

#include "weft/serialization/io/whole_file.h"

namespace weft::cli {

/// While it lives, `handler` takes these signals. One that is ignored, as under nohup, stays
/// so, except SIGINT, which a script's background jobs ignore without having asked.
class SignalScope {
 public:
  SignalScope(std::initializer_list<int> signals, void (*handler)(int)) {
    for (const int signal : signals) {
      const auto before = previous_.emplace_back(signal, std::signal(signal, handler)).second;
      if (before == SIG_IGN && signal != SIGINT) std::signal(signal, SIG_IGN);
    }
  }
  ~SignalScope() {
    for (const auto& [signal, handler] : previous_) std::signal(signal, handler);
  }
  SignalScope(const SignalScope&) = delete;
  SignalScope& operator=(const SignalScope&) = delete;

 private:
  std::vector<std::pair<int, void (*)(int)>> previous_;
};

/// Ends the program as that signal does by default, so that a shell sees it and stops its loop.
inline void end_by(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// While it lives, a signal that ends the program leaves no half-written file behind.
inline SignalScope tidy_on_signals() {
  return {{SIGINT, SIGTERM, SIGHUP, SIGPIPE}, [](int signal) {
            discard_unfinished_file();
            end_by(signal);
          }};
}

}  // namespace weft::cli
