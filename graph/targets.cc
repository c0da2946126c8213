#include "weft/graph/targets.h"

#include <algorithm>

#include "weft/core/array/tensor_math.h"

namespace weft::internal {

std::vector<TableTarget> targets_of(const ComputationGraph& graph) {
  const Metadata& metadata = graph.metadata();
  const std::string& output = graph.outputs()[0].name;
  if (!metadata.table) return {{.output = output, .class_names = metadata.class_names}};
  const TablePreprocessing& table = *metadata.table;
  std::vector<TableTarget> targets = {{table.target, output, metadata.class_names,
                                       table.target_mean, table.target_deviation,
                                       table.target_decimal, table.target_unit}};
  targets.insert(targets.end(), table.further_targets.begin(), table.further_targets.end());
  return targets;
}

TableTarget target_of(const ComputationGraph& graph, const std::string& output) {
  const std::vector<TableTarget> targets = targets_of(graph);
  const auto found = std::ranges::find(targets, output, &TableTarget::output);
  return found == targets.end() ? TableTarget{.output = output} : *found;
}

void set_first_target(Metadata& metadata, const TableTarget& target) {
  metadata.class_names = target.class_names;
  if (!metadata.table) return;
  TablePreprocessing& table = *metadata.table;
  table.target = target.name;
  table.target_mean = target.mean;
  table.target_deviation = target.deviation;
  table.target_decimal = target.decimal;
  table.target_unit = target.unit;
}

Tensor in_units_of(const TableTarget& target, const Tensor& values) {
  if (target.mean == 0 && target.deviation == 1) return values;
  return values.cast(DType::F64) * target.deviation + target.mean;
}

}  // namespace weft::internal
