#include "weft/serialization/data/tables/wiring.h"

#include <algorithm>

#include "weft/core/text/wording.h"
#include "weft/graph/names.h"
#include "weft/serialization/data/name_index.h"

namespace weft::internal {

std::vector<NamedType> table_inputs(const TablePreprocessing& table) {
  std::vector<NamedType> inputs;
  for (const TableColumn& column : table.columns) {
    const std::string name = column.input.empty() ? "features" : column.input;
    auto input = std::ranges::find(inputs, name, &NamedType::name);
    if (input == inputs.end()) input = inputs.insert(input, {name, {.sizes = {"batch", 0}}});
    input->type.sizes[1] = input->type[1].number() + column.width();
  }
  for (const TableColumn& column : table.columns) {
    const auto input = std::ranges::find(inputs, column.input, &NamedType::name);
    if (input != inputs.end() && column.is_indexed && input->type[1] == 1)
      input->type = {DType::I64, {"batch"}};
  }
  return inputs;
}

std::vector<std::vector<size_t>> group_by_input(const std::vector<TableColumn>& columns,
                                                const std::vector<NamedType>& inputs) {
  std::vector<std::vector<size_t>> groups(inputs.size());
  std::vector<size_t> rest;
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto input = std::ranges::find(inputs, columns[i].input, &NamedType::name);
    if (input == inputs.end() && !columns[i].input.empty()) {
      throw InvalidArgument("the column '", columns[i].name, "' is to feed the input '",
                            columns[i].input, "', but the model has ",
                            text::quoted_list(names_of(inputs)));
    }
    (input == inputs.end() ? rest : groups[input - inputs.begin()]).push_back(i);
  }
  std::vector<std::string> unfed;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].empty()) unfed.push_back(inputs[i].name);
  }
  if (unfed.size() > (rest.empty() ? 0 : 1)) {
    throw InvalidArgument(
        "no column is meant for the model's inputs ", text::quoted_list(unfed),
        "; give columns those names, assign them with `.inputs` in training, or use an .npz file");
  }
  if (unfed.empty() && !rest.empty())
    throw InvalidArgument("no input of the model is left for the column '", columns[rest[0]].name,
                          "'");
  if (!rest.empty()) *std::ranges::find_if(groups, &std::vector<size_t>::empty) = rest;
  return groups;
}

ColumnsByInput match_by_name(const std::vector<NamedType>& inputs,
                             const std::vector<std::string>& columns) {
  ColumnsByInput matched;
  if (inputs.size() < 2) return matched;
  const NameIndex index(columns, column_key);
  for (const NamedType& input : inputs) {
    if (const int64_t found = index.find(input.name); found >= 0)
      matched[input.name] = {columns[found]};
  }
  return matched;
}

}  // namespace weft::internal
