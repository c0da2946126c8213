#include "weft/tools/tasks/adaptation.h"

#include <algorithm>

#include "weft/core/text/wording.h"
#include "weft/graph/editing/head.h"
#include "weft/graph/wiring.h"
#include "weft/serialization/dl4j/import.h"
#include "weft/tools/tasks/fitting.h"
#include "weft/tools/tasks/output/preprocessing.h"
#include "weft/tools/tasks/picture_scaling.h"
#include "weft/tools/tasks/sampling.h"
#include "weft/tools/tasks/skill.h"
#include "weft/tools/tasks/stored_table.h"
#include "weft/tools/tasks/text/text_training.h"
#include "weft/tools/tasks/untrained.h"

namespace weft::tasks {
namespace {

ComputationGraph with_metadata(ComputationGraph graph, const auto& change) {
  Metadata metadata = graph.metadata();
  change(metadata);
  graph.set_metadata(std::move(metadata));
  return graph;
}

/// Names for the scores of a model that has none, among them the data's `classes`. Empty if there
/// cannot be any.
std::vector<std::string> name_classes(const ComputationGraph& graph,
                                      const std::vector<std::string>& classes) {
  std::vector<std::string> positions(
      std::max<int64_t>(internal::width_of(graph, graph.outputs()[0].name), 2));
  for (size_t i = 0; i < positions.size(); ++i) positions[i] = join_text(i);
  const auto is_position = [&](const std::string& name) {
    return std::ranges::count(positions, name) > 0;
  };
  if (std::ranges::all_of(classes, is_position)) return positions;
  return fits_first_output(classes, graph) ? classes : std::vector<std::string>();
}

void forget_column_scales(Metadata& metadata) {
  for (TableColumn& column : metadata.table->columns) {
    column.mean = 0;
    column.deviation = 1;
    column.is_constant = false;  // The model may have learned from it elsewhere.
  }
}

Adapted with_new_head(const ComputationGraph& graph, const Examples& examples,
                      const AdaptationOptions& options, Notes notes) {
  HeadOptions head = {.units = examples.output_shape().num_elements(),
                      .is_classifier = examples.task() == Task::Classification,
                      .features = options.features,
                      .seed = options.seed};
  if (head.is_classifier && head.units < 2) {
    throw InvalidArgument("the data's only class is ", text::list_of(examples.class_names()),
                          ", so there is nothing to tell apart");
  }
  const auto make = [&] {
    NewHead made = replace_head(graph, head);
    made.graph = with_metadata(made.graph, [&](Metadata& metadata) {
      metadata.class_names = examples.class_names();
      forget_target_scales(metadata);
    });
    return made;
  };
  if (!head.is_classifier) {
    const internal::Rescale units = fit_rescale(*examples.source(make().graph));
    head.factors = units.factors;
    head.offsets = units.offsets;
  }
  const NewHead made = make();
  notes.push_back(join_text("a new head reads '", made.features, "' and gives ",
                            head.is_classifier
                                ? "the classes " + text::list_of(examples.class_names(), 10)
                                : text::counted(head.units, "number")));
  return {made.graph, made.vertex, std::move(notes)};
}

ImagePreprocessing choose_pictures(const ComputationGraph& graph, const Examples& examples,
                                   const AdaptationOptions& options, bool needs_head,
                                   bool may_reorder) {
  return choose_picture_scaling(graph, examples, [&](const ImagePreprocessing& image) {
    if (needs_head) {
      const std::string features =
          replace_head(graph, {.units = 2, .features = options.features}).features;
      return separation_skill(sample_features(graph, features, image, examples));
    }
    return measure_skill(with_metadata(graph, [&](Metadata& metadata) { metadata.image = image; }),
                         examples, may_reorder)
        .value;
  });
}

/// A model that stores no scaling may have been trained on plain numbers, on standardised ones, or
/// not at all. The first two show in how well it does, and the last learns best standardised.
ComputationGraph choose_scaling(const ComputationGraph& scaled, const Examples& examples,
                                bool may_reorder, Notes& notes) {
  constexpr double kLeastSkill = 0.5;
  const ComputationGraph plain_target = with_metadata(scaled, forget_target_scales);
  const ComputationGraph plain = with_metadata(plain_target, forget_column_scales);
  const ComputationGraph* best = &scaled;
  double best_skill = std::max(measure_skill(scaled, examples, may_reorder).value, kLeastSkill);
  for (const ComputationGraph* other : {&plain, &plain_target}) {
    if (const double found = measure_skill(*other, examples, may_reorder).value;
        found > best_skill) {
      best = other;
      best_skill = found;
    }
  }
  notes.emplace_back(
      best == &plain
          ? "the model does well on the table's plain numbers, so they stay unscaled"
          : "the model stores no preprocessing, so the table's numbers are standardised");
  return *best;
}

}  // namespace

Adapted adapt(ComputationGraph model, const Examples& examples, AdaptationOptions options) {
  if (!examples.has_own_labels()) {
    if (options.new_head || !options.features.empty())
      throw UsageError("`.new_head` needs a `.target`");
    return {std::move(model)};
  }
  if (examples.kind() == DataKind::Text)
    model = adapted_to_text(std::move(model), examples, options);
  Notes notes;
  Metadata metadata = model.metadata();
  metadata.properties.erase(kUntrainedKey);
  if (const auto lost = metadata.properties.extract(internal::dl4j::kLeftBehind)) {
    notes.push_back("not carried over from Deeplearning4j: " + lost.mapped());
  }
  bool needs_head = options.new_head || !options.features.empty();
  bool may_reorder = false;
  if (!needs_head && metadata.class_names.empty() && examples.task() == Task::Classification &&
      examples.kind() != DataKind::Arrays) {
    metadata.class_names = name_classes(model, examples.class_names());
    needs_head = metadata.class_names.empty();
    may_reorder = !needs_head && metadata.class_names[0] != "0";
  }
  if (examples.kind() == DataKind::Pictures && !metadata.image) {
    model.set_metadata(metadata);
    metadata.image = choose_pictures(model, examples, options, needs_head, may_reorder);
    notes.push_back("the model stores no preprocessing, so it gets this: " +
                    in_words(*metadata.image));
  }
  const bool lacks_table = examples.kind() == DataKind::Table && !metadata.table;
  const bool scales_itself = metadata.properties.contains(internal::dl4j::kNormalizer);
  if (lacks_table) {
    metadata.table = fit_table(model, examples, options.columns);
    if (scales_itself) {
      forget_column_scales(metadata);
      forget_target_scales(metadata);
    }
  } else if (examples.kind() == DataKind::Table && needs_head) {
    // Only the target is new, so the columns need no second guess.
    ColumnOptions columns = options.columns;
    columns.most_one_hot = 0;
    columns.inputs.clear();
    for (const TableColumn& column : metadata.table->columns) {
      (column.categories.empty() ? columns.numeric : columns.categorical).push_back(column.name);
    }
    const TablePreprocessing fitted = *examples.fit_metadata(columns).table;
    metadata.table->target = fitted.target;
    metadata.table->target_decimal = fitted.target_decimal;
    metadata.table->target_unit = fitted.target_unit;
  }
  model.set_metadata(std::move(metadata));
  if (lacks_table && !scales_itself && !needs_head)
    model = choose_scaling(model, examples, may_reorder, notes);
  if (may_reorder) {
    const std::vector<std::string> names = measure_skill(model, examples, true).class_names;
    model = with_metadata(model, [&](Metadata& stored) { stored.class_names = names; });
    notes.push_back("the model names no classes, so its outputs now stand for " +
                    text::list_of(names, 10));
  }
  if (lacks_table) std::ranges::copy(describe_columns(model.metadata()), std::back_inserter(notes));
  if (needs_head && lacks_table && !model.metadata().table->further_targets.empty())
    throw InvalidArgument(
        "the model's first output does not suit the first target, and a new head serves only one");
  if (needs_head) return with_new_head(model, examples, options, std::move(notes));
  return {.graph = std::move(model), .notes = std::move(notes)};
}

}  // namespace weft::tasks
