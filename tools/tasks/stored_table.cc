#include "weft/tools/tasks/stored_table.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "weft/core/text/wording.h"
#include "weft/graph/evaluation/moments.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/names.h"
#include "weft/graph/wiring.h"
#include "weft/serialization/data/name_index.h"
#include "weft/serialization/data/tables/wiring.h"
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
  for (const auto& [input, names] : options.columns.inputs) {
    for (const std::string& name : names) {
      const TableColumn* column = find_column(table, name);
      if (column == nullptr || column->input != input)
        refuse("`.inputs`", name, "does not feed it to '" + input + "'");
    }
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
void refit_columns(TablePreprocessing& table, const std::vector<NamedType>& inputs,
                   const DataSource& data) {
  const auto groups = internal::group_by_input(table.columns, inputs);
  constexpr int64_t kRowsAtOnce = 256;
  std::vector<internal::Moments> moments(table.columns.size());
  for (int64_t first = 0; first < data.size(); first += kRowsAtOnce) {
    std::vector<int64_t> rows(std::min(kRowsAtOnce, data.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    const Batch batch = data.read(rows, Random(0));
    for (size_t input = 0; const std::vector<size_t>& group : groups) {
      const auto features = batch.inputs.at(inputs[input++].name).to_vector<double>();
      for (size_t at = 0, i = 0; at < features.size(); i = (i + 1) % group.size()) {
        const TableColumn& column = table.columns[group[i]];
        if (!column.marks_missing || features[at + 1] == 0) moments[group[i]].add(features[at]);
        at += column.width();
      }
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

/// Fills in the inputs that have a column's name. If that leaves no input, the other columns are
/// ignored.
ColumnOptions with_named_inputs(ColumnOptions options, const ComputationGraph& graph,
                                const Examples& examples) {
  options.inputs.merge(internal::match_by_name(graph.inputs(), examples.column_names()));
  if (options.inputs.size() < graph.inputs().size()) return options;
  std::vector<std::string> used;
  for (const auto& [input, columns] : options.inputs)
    used.insert(used.end(), columns.begin(), columns.end());
  const internal::NameIndex index(used, internal::column_key);
  std::ranges::copy_if(examples.column_names(), std::back_inserter(options.ignored),
                       [&](const std::string& column) {
                         return index.find(column) == internal::NameIndex::kAbsent;
                       });
  return options;
}

/// Makes the columns give what the input takes. Integers stay as they are, since they are looked
/// up.
void suit_input(std::vector<TableColumn>& all, const std::vector<size_t>& own,
                const NamedType& input) {
  const int64_t width = internal::width_of(input.type);
  const auto count_features = [&] {
    return std::accumulate(own.begin(), own.end(), int64_t{0},
                           [&](int64_t sum, size_t column) { return sum + all[column].width(); });
  };
  std::vector<std::string> names;
  for (const size_t position : own) {
    TableColumn& column = all[position];
    names.push_back(column.name);
    if (is_floating(input.type.dtype)) {
      if (own.size() == 1 && width > 1) column.is_indexed = false;
    } else {
      column = {.name = column.name,
                .categories = column.categories,
                .is_indexed = !column.categories.empty(),
                .input = column.input};
    }
  }
  if (count_features() > width) {
    for (const size_t column : own) all[column].marks_missing = false;
  }
  if (count_features() == width) return;
  throw InvalidArgument("the columns ", text::list_of(names), " give ",
                        text::counted(count_features(), "feature"), ", but the model takes ",
                        internal::describe_all({input}),
                        "; leave some out with `.ignored`, or make a model with `make_network()`");
}

/// A target goes to the output of its name, or else to the one at its position.
void find_outputs(TablePreprocessing& table, const ComputationGraph& graph) {
  if (table.further_targets.empty()) return;
  const std::vector<std::string> outputs = internal::names_of(graph.outputs());
  const internal::NameIndex index(outputs, internal::column_key);
  std::vector<int64_t> taken = {0};
  const auto refuse = [&](const std::string& target) {
    throw UsageError("the target '", target, "' has no output of its own among ",
                     text::quoted_list(outputs), "; give each `.target` in their order");
  };
  if (index.find(table.target) > 0) refuse(table.target);
  for (TableTarget& target : table.further_targets) {
    const int64_t position =
        index.find(target.name) >= 0 ? index.find(target.name) : std::ssize(taken);
    if (position >= std::ssize(outputs) || std::ranges::count(taken, position) > 0)
      refuse(target.name);
    target.output = outputs[taken.emplace_back(position)];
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
  if (!keeps_head && !options.data.further_targets.empty())
    throw UsageError("`.new_head` serves one `.target`");
  for (const std::string& marker :
       options.data.table.missing.value_or(std::vector<std::string>())) {
    if (std::ranges::count(table.missing_markers, marker) == 0)
      table.missing_markers.push_back(marker);
  }
  model.set_metadata(std::move(metadata));
  return model;
}

void forget_target_scales(Metadata& metadata) {
  if (!metadata.table) return;
  metadata.table->target_mean = 0;
  metadata.table->target_deviation = 1;
  for (TableTarget& target : metadata.table->further_targets) {
    target.mean = 0;
    target.deviation = 1;
  }
}

TablePreprocessing fit_table(const ComputationGraph& graph, const Examples& examples,
                             ColumnOptions options) {
  TablePreprocessing table =
      *examples.fit_metadata(with_named_inputs(std::move(options), graph, examples)).table;
  for (size_t i = 0;
       const std::vector<size_t>& group : internal::group_by_input(table.columns, graph.inputs()))
    suit_input(table.columns, group, graph.inputs()[i++]);
  find_outputs(table, graph);
  return table;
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
  if (metadata.table && examples.kind() == DataKind::Table)
    refit_columns(*metadata.table, network.inputs(), *source);
  // Any other mean is the user's own.
  if (auto& image = metadata.image; image && examples.kind() == DataKind::Pictures &&
                                    image->mean == all.fit_metadata().image->mean) {
    const ImagePreprocessing fitted = *examples.fit_metadata().image;
    if (fitted.mean.size() == image->mean.size())
      std::tie(image->scale, image->mean, image->deviation) =
          std::tie(fitted.scale, fitted.mean, fitted.deviation);
  }
  GraphBuilder g(network);
  const std::vector<std::string> outputs = internal::names_of(network.outputs());
  const NamedTensors labels = read_sample(*source, 1).labels;
  for (const GraphNode& node : network.nodes()) {
    if (node.vertex.type() != internal::Rescale::kType) continue;
    if (std::ranges::count(outputs, node.name) == 0) {
      g.replace(node.name, fit_rescale(*source, &Batch::inputs).inverse());
    } else if (labels.find(node.name) != nullptr) {
      g.replace(node.name, fit_rescale(*source, &Batch::labels, node.name));
    }
  }
  return g.build(outputs, {.metadata = metadata});
}

}  // namespace weft::tasks
