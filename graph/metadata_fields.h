// The names under which files store the enumerators of Metadata.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "weft/core/error.h"
#include "weft/graph/metadata.h"

namespace weft::internal {

// Each list is in the order of the enumerators.

constexpr std::array<std::string_view, 3> names_of(ImagePreprocessing::Fit) {
  return {"refuse", "stretch", "crop"};
}
constexpr std::array<std::string_view, 3> names_of(ImagePreprocessing::Filter) {
  return {"bilinear", "bicubic", "nearest"};
}
constexpr std::array<std::string_view, 2> names_of(TablePreprocessing::Gap) {
  return {"fill", "refuse"};
}

template <typename Enum>
std::string stored_name(Enum value) {
  return std::string(names_of(value).at(static_cast<size_t>(value)));
}

/// Sets `value`, the setting called `setting`, to the enumerator of that name.
template <typename Enum>
void read_name(std::string_view name, std::string_view setting, Enum& value) {
  const auto names = names_of(value);
  for (size_t position = 0; position < names.size(); ++position) {
    if (names[position] != name) continue;
    value = static_cast<Enum>(position);
    return;
  }
  throw FormatError("the preprocessing's '", setting, "' is '", name, "', not one of ", names);
}

}  // namespace weft::internal
