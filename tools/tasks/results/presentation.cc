#include "weft/tools/tasks/results/presentation.h"

#include <algorithm>

#include "weft/graph/evaluation/predictions.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/targets.h"
#include "weft/tools/tasks/measuring.h"

namespace weft::tasks {
namespace {

/// The number of scores in a row, or 0 if a row is not one list of them.
int64_t count_scores(const TensorType& type) {
  if (!is_floating(type.dtype) || type.rank() == 0) return 0;
  for (int axis = 2; axis < type.rank(); ++axis) {
    if (type[axis] != 1) return 0;
  }
  return type.rank() == 1 ? 1 : type[1].is_number() ? type[1].number() : 0;
}

Ranking::Scores kind_of_scores(const ComputationGraph& graph, const std::string& output) {
  using enum Ranking::Scores;
  const Activation squash = internal::final_squash(graph, output);
  if (squash == Activation::Softmax || squash == Activation::Sigmoid) return Probabilities;
  return internal::notes_on(graph, output).loss == "binary" ? SeparateLogits : Logits;
}

std::optional<Ranking> ranking_for(const ComputationGraph& graph, const NamedType& output,
                                   const PresentationOptions& options) {
  const bool is_first = output.name == graph.outputs()[0].name;
  const std::vector<std::string> names = internal::target_of(graph, output.name).class_names;
  const int64_t scores = count_scores(output.type);
  const int64_t classes = std::max<int64_t>(scores, 2);
  const bool is_named = std::ssize(names) == classes;
  const bool is_likely = is_first && options.kind == DataKind::Pictures;
  if (options.values_only || scores == 0) return {};
  if (!is_named && (scores == 1 || (options.top == 0 && !is_likely))) return {};

  return Ranking{
      .top = std::min(options.top > 0 ? options.top : options.default_top, classes),
      .class_names = is_named ? names : std::vector<std::string>(),
      .kind = kind_of_scores(is_first ? graph : graph.with_outputs({output.name}), output.name)};
}

}  // namespace

Presentation present(const ComputationGraph& graph, const std::vector<NamedType>& outputs,
                     const PresentationOptions& options) {
  Presentation presentation = {.id_title = id_title(options.kind, options.id_column),
                               .ids_are_numbers = options.kind != DataKind::Pictures &&
                                                  options.id_column.empty() &&
                                                  !options.has_several_inputs};
  for (const NamedType& output : outputs) {
    const TableTarget target = internal::target_of(graph, output.name);
    const bool is_target =
        !target.name.empty() && target.class_names.empty() && count_scores(output.type) == 1;
    presentation.readings[output.name] = {is_target ? target.name : output.name, output.type,
                                          ranking_for(graph, output, options)};
  }
  return presentation;
}

}  // namespace weft::tasks
