// What the rules of products and gathers need for a quantised weight.
#pragma once

#include "weft/serialization/onnx/export/translator.h"

namespace weft::internal::exporting {

/// The opset that has 4-bit integers and blocks.
inline constexpr int kOpsetOfBlocks = 21;

/// The transpose of a matrix that is dequantised from stored integers, which are stored transposed.
/// Runtimes multiply in integers only by such a weight.
std::optional<Wire> write_transposed_weight(const Call& call, Value weight);

/// A take from a dequantised table, which dequantises only what it takes.
std::optional<Wire> write_take_first(const Call& call);

}  // namespace weft::internal::exporting
