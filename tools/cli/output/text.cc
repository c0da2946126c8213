#include "tools/cli/output/text.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "weft/core/error.h"
#include "weft/core/text/progress.h"

namespace weft::cli {

void note(std::string_view message) {
  // It takes the place of a progress line, which is drawn again below it.
  std::cerr << join_text(can_redraw() ? "\r\x1b[K" : "", "weft: ", printable_lines(message), '\n');
}

void complain(std::string_view message) {
  const char* no_colour = std::getenv("NO_COLOR");
  const bool is_red = can_redraw() && (no_colour == nullptr || *no_colour == '\0');
  std::cerr << (is_red ? "\x1b[31mweft:\x1b[0m " : "weft: ") + printable_lines(message) + '\n';
}

std::string extension_of(std::string_view path) {
  std::string extension(path.substr(std::min(path.find_last_of("./"), path.size())));
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  }
  return extension.starts_with('.') ? extension : "";
}

}  // namespace weft::cli
