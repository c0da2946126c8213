// What the BlockFunctions share. Each has a loop for contiguous rows only, and hands any other
// block to `run_staged`, which calls it back with tiles that suit it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "weft/core/loops/loops.h"

namespace weft::internal {

/// Shorter rows are faster packed end to end than taken one at a time.
inline constexpr int64_t kShortestRow = 16;

inline bool has_long_rows(const Block& block) {
  return block.columns >= kShortestRow || block.rows == 1;
}

/// Whether the rows are long, and contiguous in the first `operands` operands.
inline bool has_dense_rows(const Block& block, int operands) {
  for (int i = 0; i < operands; ++i) {
    if (block.operands[i].column_stride != 1) return false;
  }
  return has_long_rows(block);
}

template <typename T>
T* row_of(const Block::Operand& operand, int64_t row) {
  return static_cast<T*>(operand.data) + row * operand.row_stride;
}

/// Does the work of `block`, whose operands hold `types`, by calling `function` on tiles with dense
/// rows. Operands that are not dense go through buffers on the stack.
void run_staged(BlockFunction function, std::initializer_list<DType> types, const Block& block);

/// F32 for the 16-bit floats, which are only storage; any other type itself.
constexpr DType computed_type(DType stored) {
  return stored == DType::F16 || stored == DType::BF16 ? DType::F32 : stored;
}

/// As `run_staged`, for a `function` that takes the `computed_type` of each of `types`.
void run_in_float(BlockFunction function, std::initializer_list<DType> types, const Block& block);

template <typename Operation, typename Result, typename... Sources>
void plain_row(int64_t count, Result* out, const Sources*... in) {
  if constexpr (requires { Operation::kMayThrow; }) {
    for (int64_t i = 0; i < count; ++i) out[i] = Operation{}(in[i]...);
  } else {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) out[i] = Operation{}(in[i]...);
  }
}

/// A BlockFunction that sets each element to `Operation{}(sources...)`, vectorised by the compiler.
template <typename Operation, typename Result, typename... Sources>
void plain_loop(const Block& block) {
  if (!has_dense_rows(block, 1 + sizeof...(Sources))) {
    return run_staged(plain_loop<Operation, Result, Sources...>,
                      {dtype_of<Result>(), dtype_of<Sources>()...}, block);
  }
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    for (int64_t row = 0; row < block.rows; ++row) {
      plain_row<Operation>(block.columns, row_of<Result>(block.operands[0], row),
                           row_of<const Sources>(block.operands[kIndex + 1], row)...);
    }
  }(std::index_sequence_for<Sources...>());
}

/// Calls `visitor.operator()<T>()` with the unsigned integer that is as wide as `dtype`.
template <typename Visitor>
auto dispatch_by_size(DType dtype, const Visitor& visitor) {
  switch (element_bytes(dtype)) {
    case 1:
      return visitor.template operator()<uint8_t>();
    case 2:
      return visitor.template operator()<uint16_t>();
    case 4:
      return visitor.template operator()<uint32_t>();
    default:
      return visitor.template operator()<uint64_t>();
  }
}

}  // namespace weft::internal
