// weft's log, which goes to stderr.
#pragma once

#include <cstdint>
#include <string_view>

#include "weft/core/error.h"

namespace weft {

enum class LogLevel : uint8_t { Trace, Debug, Info, Warning, Error, Off };

/// The least level that is written. It starts as the environment variable WEFT_LOG says (trace,
/// debug, info, warning, error or off), else as Warning.
LogLevel log_level();
void set_log_level(LogLevel level);

namespace detail {
void write_log(LogLevel level, std::string_view message);
}  // namespace detail

/// Writes one line of `parts`, joined as by `join_text`. Safe from any thread.
template <typename... Parts>
void log_message(LogLevel level, const Parts&... parts) {
  if (level >= log_level()) detail::write_log(level, join_text(parts...));
}

}  // namespace weft
