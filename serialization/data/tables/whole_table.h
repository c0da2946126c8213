// What only all the rows of a table together can tell.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/serialization/data/tables/stored_rows.h"
#include "weft/serialization/data/tables/table_schema.h"

namespace weft::internal {

/// The number of rows before any closing ones that hold the sums or the means of the others.
int64_t count_rows_above_summary(const StoredRows& rows, const TableSchema& schema);

/// Settles each column's unit, order of dates and decimal mark, from the first `count` rows.
void learn_notations(const StoredRows& rows, int64_t count, TableSchema& schema);

/// For each column, its first number if it grows by 1 from each of many rows to the next.
std::vector<std::optional<double>> find_counters(const StoredRows& rows, int64_t count);

}  // namespace weft::internal
