// Plain-text tables.
#pragma once

#include <string>
#include <vector>

namespace weft::internal {

/// One line per row, with the columns aligned on the left. Control characters become spaces.
std::string text_table(const std::vector<std::vector<std::string>>& rows);

/// The items in quotes, separated by commas; a long list is cut short.
std::string quoted_list(const std::vector<std::string>& items);

/// Each item on a new, indented line, without immediate repeats.
std::string indented_list(const std::vector<std::string>& items);

}  // namespace weft::internal
