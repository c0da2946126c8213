// weft's log, which goes to stderr.
#pragma once

#include <cstdint>

namespace weft {

enum class LogLevel : uint8_t { Trace, Debug, Info, Warning, Error, Off };

/// The least level that is written. It starts as the environment variable WEFT_LOG says (trace,
/// debug, info, warning, error or off), else as Warning. Safe from any thread.
LogLevel log_level();
void set_log_level(LogLevel level);

}  // namespace weft
