// The program's lines on stderr. The library's messages name settings, and these name their flags.
#pragma once

#include <string>
#include <string_view>

#include "weft/core/system/logging.h"
#include "weft/tools/tasks/messages.h"

namespace weft::cli {

/// Writes "weft: `message`".
void note(std::string_view message);
void note_all(const tasks::Notes& notes);
/// The same for an error, which is red on a terminal unless NO_COLOR is set.
void complain(std::string_view message);
/// The program's LogHandler.
void print_log(LogLevel level, std::string_view message);

/// Puts flags in the place of the settings that a message of the library names.
std::string with_flags(std::string message);

}  // namespace weft::cli
