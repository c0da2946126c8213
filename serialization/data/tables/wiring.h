// Which columns of a table feed which inputs of a model.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

using ColumnsByInput = std::map<std::string, std::vector<std::string>>;

/// The inputs that a new model needs for these columns. Those that name none feed "features".
std::vector<NamedType> table_inputs(const TablePreprocessing& table);

/// For each of `inputs`, the positions of its columns. Throws InvalidArgument if a column has no
/// input, or an input no column.
std::vector<std::vector<size_t>> group_by_input(const std::vector<TableColumn>& columns,
                                                const std::vector<NamedType>& inputs);

/// For a model of several inputs, those that have the name of a column.
ColumnsByInput match_by_name(const std::vector<NamedType>& inputs,
                             const std::vector<std::string>& columns);

}  // namespace weft::internal
