// What the attention operators share. Tensors by head are [batch, heads, time, features].
#pragma once

#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {

/// From [batch, time, heads * features].
inline Value split_heads(Value x, const ValueOrNumber& heads) {
  require_rank(x.type(), 3, 3);
  return swap_axes(reshape(x, {size_of(x, 0), size_of(x, 1), heads, size_of(x, 2) / heads}), 1, 2);
}

inline Value join_heads(Value x) {
  return reshape(swap_axes(x, 1, 2), {size_of(x, 0), size_of(x, 2), size_of(x, 1) * size_of(x, 3)});
}

/// Each head of `shared` as often as it takes to serve those of `queries`.
inline Value repeat_heads(Value shared, Value queries) {
  const SizeList matrix = sizes_of(shared, 2, 4);
  const Value copies = size_of(queries, 1) / size_of(shared, 1);
  return reshape(
      broadcast_to(unsqueeze(shared, 2), sizes_of(shared, 0, 2) + SizeList{copies} + matrix),
      SizeList{size_of(shared, 0), size_of(queries, 1)} + matrix);
}

}  // namespace weft::internal
