// The program's own lines on stderr.
#pragma once

#include <string>
#include <string_view>

#include "weft/core/text/escaping.h"
#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"

namespace weft::cli {

using namespace text;

/// Writes "weft: `message`" to stderr.
void note(std::string_view message);
/// The same for an error, which is red on a terminal unless NO_COLOR is set.
void complain(std::string_view message);

/// Such as ".csv", in lower case.
std::string extension_of(std::string_view path);

}  // namespace weft::cli
