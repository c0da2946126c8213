// The kinds of recurrent cell.
#pragma once

#include <cstdint>
#include <string_view>

#include "weft/core/error.h"

namespace weft::internal {

struct Cell {
  std::string_view name;
  int64_t gates;
  int64_t biases;
  size_t states;

  size_t num_inputs() const { return 4 + states; }
  size_t num_outputs() const { return 1 + states; }
};

inline Cell find_cell(std::string_view name) {
  for (const Cell cell : {Cell{"lstm", 4, 4, 2}, Cell{"gru", 3, 4, 1}, Cell{"tanh", 1, 1, 1}}) {
    if (cell.name == name) return cell;
  }
  throw InvalidArgument("there is no cell '", name, "'");
}

}  // namespace weft::internal
