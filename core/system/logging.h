// weft's log, which goes to stderr unless the program takes it.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace weft {

enum class LogLevel : uint8_t { Trace, Debug, Info, Warning, Error, Off };

/// Such as "warning".
std::string_view to_string(LogLevel level);

/// The least level that is written. It starts as the environment variable WEFT_LOG says (trace,
/// debug, info, warning, error or off), else as Warning. Safe from any thread.
LogLevel log_level();
void set_log_level(LogLevel level);

/// Takes a message as it is, which may have several lines and quote users' files.
using LogHandler = std::function<void(LogLevel level, std::string_view message)>;

/// Sends what would be written to `handler` instead, on the thread that logs it and one message at
/// a time. An empty handler brings back stderr.
void set_log_handler(LogHandler handler);

}  // namespace weft
