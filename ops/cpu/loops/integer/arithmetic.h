// The ways to multiply bytes. All give the same sums.
#pragma once

#include <cstdint>
#include <string>

#include "weft/ops/machine.h"

namespace weft::internal {

enum class Arithmetic : uint8_t {
  /// One instruction, which sums in 32 bits.
  Vnni,
  /// Pairs of products are summed in 16 bits, where they must fit.
  Narrow,
  /// The bytes are widened wherever a pair might not fit.
  Wide,
};

/// The fastest that is exact, given whether any two products fit into 16 bits.
inline Arithmetic choose_arithmetic(bool is_narrow) {
  static const bool has_vnni = instruction_set().find(" with ") != std::string::npos;
  return has_vnni ? Arithmetic::Vnni : is_narrow ? Arithmetic::Narrow : Arithmetic::Wide;
}

}  // namespace weft::internal
