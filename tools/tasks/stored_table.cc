#include "weft/tools/tasks/stored_table.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "weft/graph/evaluation/moments.h"
#include "weft/graph/graph_builder.h"
#include "weft/serialization/data/name_index.h"
#include "weft/tools/tasks/sampling.h"

namespace weft::tasks {
namespace {

const TableColumn* find_column(const TablePreprocessing& table, const std::string& name) {
  const auto found = std::ranges::find(
      table.columns, internal::column_key(name),
      [](const TableColumn& column) { return internal::column_key(column.name); });
  return found == table.columns.end() ? nullptr : &*found;
}

void require_same_columns(const TablePreprocessing& table, const TrainingOptions& options) {
  const auto refuse = [](std::string_view setting, const std::string& name, std::string_view use) {
    throw UsageError(setting, " names '", name, "', but the model ", use,
                     "; to change that, make another with `make_network()`");
  };
  for (const std::string& name : options.columns.ignored) {
    if (find_column(table, name) != nullptr)
      refuse("`.ignored`", name, "has that column as a feature");
  }
  if (const std::string& id = options.data.id_column;
      !id.empty() && find_column(table, id) != nullptr) {
    refuse("`.id_column`", id, "has that column as a feature");
  }
  for (const std::string& name : options.columns.numeric) {
    const TableColumn* column = find_column(table, name);
    if (column == nullptr || !column->categories.empty())
      refuse("`.numeric`", name, "reads no numbers from it");
  }
  for (const std::string& name : options.columns.categorical) {
    const TableColumn* column = find_column(table, name);
    if (column == nullptr || column->categories.empty())
      refuse("`.categorical`", name, "reads no categories from it");
  }
}

/// The features are in the units of the present scales, so their moments correct those.
void refit_columns(TablePreprocessing& table, const DataSource& data) {
  constexpr int64_t kRowsAtOnce = 256;
  std::vector<internal::Moments> moments(table.columns.size());
  for (int64_t first = 0; first < data.size(); first += kRowsAtOnce) {
    std::vector<int64_t> rows(std::min(kRowsAtOnce, data.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    const auto features = data.read(rows, Random(0)).inputs.begin()->tensor.to_vector<double>();
    for (size_t at = 0, i = 0; at < features.size(); i = (i + 1) % moments.size()) {
      const TableColumn& column = table.columns[i];
      if (!column.marks_missing || features[at + 1] == 0) moments[i].add(features[at]);
      at += column.width();
    }
  }
  for (size_t i = 0; i < moments.size(); ++i) {
    TableColumn& column = table.columns[i];
    if (!column.categories.empty()) continue;
    column.is_constant = moments[i].squares() == 0;
    column.mean += moments[i].mean() * column.deviation;
    column.deviation *= moments[i].deviation();
  }
}

}  // namespace

ComputationGraph reconciled(ComputationGraph model, const TrainingOptions& options) {
  Metadata metadata = model.metadata();
  if (!metadata.table) return model;
  TablePreprocessing& table = *metadata.table;
  require_same_columns(table, options);
  const std::string& target = options.data.target;
  const bool keeps_head = !options.new_head && options.features.empty();
  if (keeps_head && !target.empty() && !table.target.empty() &&
      internal::column_key(target) != internal::column_key(table.target)) {
    throw UsageError("`.target` is '", target, "', but the model predicts '", table.target,
                     "'; `.new_head` trains it for another column");
  }
  for (const std::string& marker :
       options.data.table.missing.value_or(std::vector<std::string>())) {
    if (std::ranges::count(table.missing_markers, marker) == 0)
      table.missing_markers.push_back(marker);
  }
  model.set_metadata(std::move(metadata));
  return model;
}

void require_named_columns(const Examples& examples, const ColumnOptions& options) {
  const internal::NameIndex columns(examples.column_names(), internal::column_key);
  for (const std::string& name : options.ignored) {
    if (columns.find(name) != internal::NameIndex::kAbsent) continue;
    throw UsageError("`.ignored` names '", name, "', but the data ",
                     examples.kind() == DataKind::Table
                         ? "has the columns " + internal::listed(examples.column_names())
                         : "is no table");
  }
}

ComputationGraph with_scales_of(const ComputationGraph& network, const Examples& examples,
                                const Examples& all) {
  Metadata metadata = network.metadata();
  const std::unique_ptr<ExampleSource> source = examples.source(network);
  if (metadata.table && examples.kind() == DataKind::Table) refit_columns(*metadata.table, *source);
  // Any other mean is the user's own.
  if (auto& image = metadata.image; image && examples.kind() == DataKind::Pictures &&
                                    image->mean == all.fit_metadata().image->mean) {
    const ImagePreprocessing fitted = *examples.fit_metadata().image;
    if (fitted.mean.size() == image->mean.size())
      std::tie(image->scale, image->mean, image->deviation) =
          std::tie(fitted.scale, fitted.mean, fitted.deviation);
  }
  GraphBuilder g(network);
  const std::string output = network.outputs()[0].name;
  for (const GraphNode& node : network.nodes()) {
    if (node.vertex.type() != internal::Rescale::kType) continue;
    g.replace(node.name, node.name == output ? fit_rescale(*source)
                                             : fit_rescale(*source, &Batch::inputs).inverse());
  }
  return g.build({output}, {.metadata = metadata});
}

}  // namespace weft::tasks
