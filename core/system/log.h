// Writing to weft's log.
#pragma once

#include <string_view>

#include "weft/core/error.h"
#include "weft/core/system/logging.h"

namespace weft::internal {

/// Writes one line, whatever `log_level()` is.
void write_log(LogLevel level, std::string_view message);

/// Writes one line of `parts`, joined as by `join_text`. Safe from any thread.
template <typename... Parts>
void log_message(LogLevel level, const Parts&... parts) {
  if (level >= log_level()) write_log(level, join_text(parts...));
}

}  // namespace weft::internal
