// Keeps users' text from breaking a line or steering the terminal. Nothing here depends on the
// process's locale.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace weft::text {

/// `text` with control characters, and bytes that are not UTF-8, written as "\x1b".
std::string printable(std::string_view text);
/// The same, but line breaks stay.
std::string printable_lines(std::string_view text);

/// How many columns of a terminal `printable(text)` takes.
size_t printed_width(std::string_view text);

/// Printable, and cut with "..." if it is long, for a message.
std::string shortened(std::string_view text);
/// The same in double quotes.
std::string excerpt(std::string_view text);

}  // namespace weft::text
