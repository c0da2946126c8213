#include "weft/graph/training/goal.h"

#include <algorithm>
#include <set>

#include "weft/core/system/threads.h"
#include "weft/core/text/wording.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/names.h"
#include "weft/graph/settings.h"
#include "weft/graph/training/named_loss.h"
#include "weft/graph/wiring.h"

namespace weft::internal {
namespace {

std::vector<WeightedLoss> noted_losses(const ComputationGraph& graph) {
  std::vector<WeightedLoss> losses;
  for (const NamedType& output : graph.outputs()) {
    if (const Loss loss = noted_loss(graph, output.name)) losses.push_back({output.name, loss});
  }
  return losses;
}

std::vector<WeightedLoss> only_losses(const ComputationGraph& graph,
                                      const TrainerOptions& options) {
  const std::vector<NamedType>& outputs = graph.outputs();
  if (options.loss && outputs.size() > 1) {
    throw InvalidArgument("the graph has the outputs ", text::quoted_list(names_of(outputs)),
                          "; name them in `losses`");
  }
  if (options.loss) return {{outputs[0].name, options.loss}};
  if (!options.losses.empty()) return options.losses;
  std::vector<WeightedLoss> losses = noted_losses(graph);
  if (losses.empty() && outputs.size() == 1 && outputs[0].type.rank() == 0)
    return {{outputs[0].name}};
  if (losses.empty())
    throw InvalidArgument("a trainer needs one of `loss`, `losses` and `objectives`");
  return losses;
}

void complete_loss(WeightedLoss& term, const TensorType& type) {
  require_at_least("the weight of a loss", term.weight, 0);
  if (!term.loss && (type.rank() > 1 || !term.against.empty() || !term.labels.empty())) {
    throw InvalidArgument("the output '", term.output,
                          "' is given no loss, and is not one itself, being ", type);
  }
  if (!term.loss) term.loss = [](Value x) { return x; };
  const bool takes_labels = term.loss.takes_labels() && term.against.empty();
  if (!takes_labels && (!term.labels.empty() || term.skips_missing))
    throw InvalidArgument("the loss of '", term.output,
                          "' takes no labels, so it can neither name nor skip any");
  if (takes_labels && term.labels.empty()) term.labels = term.output;
}

/// Completes the losses, and returns the tensors that they read.
std::vector<NamedType> complete_losses(std::vector<WeightedLoss>& losses,
                                       const ComputationGraph& graph) {
  if (losses.empty()) throw InvalidArgument("it has no losses");
  const std::map<std::string, GraphTensor> tensors = tensors_of(graph);
  std::vector<NamedType> read;
  const auto type_of = [&](const std::string& name) {
    if (!tensors.contains(name)) {
      throw InvalidArgument("there is no output '", name, "' among ",
                            text::quoted_list(names_of(graph.outputs())), ", nor any such vertex");
    }
    if (std::ranges::count(read, name, &NamedType::name) == 0)
      read.push_back({name, tensors.at(name).type});
    return tensors.at(name).type;
  };
  for (WeightedLoss& term : losses) {
    complete_loss(term, type_of(term.output));
    std::ranges::for_each(term.against, type_of);
    if (std::ranges::count(graph.outputs(), term.output, &NamedType::name) > 0)
      term.loss = in_usual_layout(graph, term.output, term.loss);
  }
  return read;
}

/// Those that are not frozen and, if there are patterns, match one.
std::set<std::string> chosen_parameters(const ComputationGraph& graph,
                                        const std::vector<std::string>& patterns) {
  const std::vector<std::string> trained = trained_parameters(graph.data());
  if (patterns.empty()) return {trained.begin(), trained.end()};
  std::set<std::string> chosen;
  for (const std::string& pattern : patterns) {
    std::set<std::string> named;
    for (const GraphNode& node : graph.nodes()) {
      for (const std::string& name : node.weights) {
        if (matches_within(pattern, name) || matches_within(pattern, node.name)) named.insert(name);
      }
    }
    const auto is_named = [&](const std::string& name) { return named.contains(name); };
    if (std::ranges::none_of(trained, is_named))
      throw InvalidArgument("'", pattern, "' matches none of the trained parameters ",
                            text::quoted_list(trained));
    std::ranges::copy_if(trained, std::inserter(chosen, chosen.end()), is_named);
  }
  return chosen;
}

Goal make_goal(const ComputationGraph& graph, TrainerOptions options, const Objective& objective) {
  require_at_least("every", objective.every, 1);
  options.loss = {};
  options.losses = objective.losses;
  options.updater = objective.updater.value_or(options.updater);
  if (!objective.parameters.empty()) options.parameters = objective.parameters;
  const std::vector<NamedType> read = complete_losses(options.losses, graph);
  GraphData data =
      objective.name.empty() ? graph.data() : graph.with_outputs(names_of(read)).data();
  data.outputs = read;
  const std::set<std::string> chosen = chosen_parameters(graph, options.parameters);
  train_only(data, chosen);
  if (!objective.name.empty() && trained_parameters(data).empty())
    throw InvalidArgument("its losses depend on none of its parameters");
  return {objective.name, objective.every, ComputationGraph(std::move(data)), std::move(options)};
}

void check_options(const ComputationGraph& graph, const TrainerOptions& options) {
  if (int{static_cast<bool>(options.loss)} + int{!options.losses.empty()} +
          int{!options.objectives.empty()} >
      1)
    throw InvalidArgument("a trainer takes only one of `loss`, `losses` and `objectives`");
  require_at_least("accumulate", options.accumulate, 1);
  require_at_least("truncate", options.truncate.value_or(1), 1);
  require_at_least("threads", options.threads, 0);
  const std::vector<std::string> names = graph.parameter_names();
  for (const ParameterGroup& group : options.groups) {
    for (const std::string& pattern : group.patterns) {
      if (std::ranges::none_of(names,
                               [&](const std::string& name) { return matches(pattern, name); }))
        throw InvalidArgument("'", pattern, "' matches none of the parameters ",
                              text::quoted_list(names));
    }
  }
}

}  // namespace

std::vector<Goal> settle_goals(const ComputationGraph& graph, TrainerOptions options) {
  check_options(graph, options);
  if (options.threads == 0) options.threads = num_threads();
  if (options.objectives.empty())
    return {make_goal(graph, options, {.losses = only_losses(graph, options)})};

  std::vector<Goal> goals;
  std::vector<std::string> labels;
  for (const Objective& objective : std::exchange(options.objectives, {})) {
    if (objective.name.empty() || std::ranges::count(goals, objective.name, &Goal::name) > 0)
      throw InvalidArgument("each objective needs a name of its own, unlike '", objective.name,
                            "'");
    goals.push_back(with_context([&] { return join_text("objective '", objective.name, '\''); },
                                 [&] { return make_goal(graph, options, objective); }));
    std::ranges::copy(label_names(goals.back()), std::back_inserter(labels));
  }
  const auto without = [](std::vector<std::string> names, const std::vector<std::string>& own) {
    for (const std::string& name : own) std::erase(names, name);
    if (own.empty() && !names.empty())
      names.emplace_back();  // A tensor without a name is not for it either.
    return names;
  };
  for (Goal& goal : goals) {
    goal.spare_inputs = without(names_of(graph.inputs()), names_of(goal.graph.inputs()));
    goal.spare_labels = without(labels, label_names(goal));
  }
  return goals;
}

std::vector<std::string> label_names(const Goal& goal) {
  std::vector<std::string> names;
  for (const WeightedLoss& term : goal.options.losses) {
    if (!term.labels.empty() && std::ranges::count(names, term.labels) == 0)
      names.push_back(term.labels);
  }
  return names;
}

}  // namespace weft::internal
