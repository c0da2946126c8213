// Embeddings' tables, whose gradients are zero outside the rows that a batch looks up.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "weft/ops/ir/function_builder.h"

namespace weft::internal {

/// The parameters of which the function only looks up rows.
std::set<std::string> find_tables(const Function& forward);

/// The rows that some gradients belong to. A row may be there more than once, each time with all of
/// its gradient.
struct TableRows {
  /// i64[n].
  Value positions;
  /// f32[n, 1]: 1 where a row first occurs, and else 0.
  Value firsts;
};

struct RowGradient {
  TableRows rows;
  /// [n, width].
  Value gradient;
};

/// A table's gradient by rows, unless the batch looks up so many that the whole is cheaper.
std::optional<RowGradient> gradient_by_rows(Value whole);

}  // namespace weft::internal
