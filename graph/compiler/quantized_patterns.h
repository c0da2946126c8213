// Ways to look at quantised values, for the passes that follow them.
#pragma once

#include <optional>

#include "weft/graph/compiler/patterns.h"
#include "weft/ops/families/quantization.h"
#include "weft/ops/ir/steps.h"

namespace weft::internal {

bool has_quantization(const Function& function);

/// Of floats, of integers or with a compact weight.
inline bool is_matrix_product(const Op& op) {
  return op.name == "matmul" || op.name == "integer_product" || op.name == "compact_product";
}

/// Whether the op gives elements of its first input, so that it can as well work on their integers.
bool moves_elements(const Op& op, const Attributes& attributes);

/// Unsigned bytes with one scale and one zero point.
struct Bytes {
  /// Empty unless those are constants.
  std::optional<Steps> steps() const;

  Value values;
  Scaling scaling;
};
/// The bytes that `x` is dequantised from, moved as it has been since.
std::optional<Bytes> bytes_behind(Value x);

/// Whether `value` is a constant, or one that has been unpacked, moved or dequantised.
bool is_stored(Value value);
/// Emits what computes such a value into another function.
Value copy_stored(Value value, FunctionBuilder& body);
/// Its elements.
Tensor compute_stored(Value value);
/// The bits of the fields that it was unpacked from, or else of its type.
int64_t stored_bits(Value value);

}  // namespace weft::internal
