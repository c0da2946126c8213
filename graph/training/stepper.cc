#include "weft/graph/training/stepper.h"

#include <algorithm>

#include "weft/core/system/thread_scope.h"
#include "weft/core/system/threads.h"
#include "weft/core/text/wording.h"
#include "weft/graph/compiler/compile.h"
#include "weft/graph/names.h"
#include "weft/graph/runtime/inputs.h"
#include "weft/graph/settings.h"
#include "weft/graph/training/named_loss.h"
#include "weft/graph/training/trainer.h"
#include "weft/graph/training/update.h"

namespace weft::internal {
namespace {

std::vector<WeightedLoss> noted_losses(const ComputationGraph& graph) {
  std::vector<WeightedLoss> losses;
  for (const NamedType& output : graph.outputs()) {
    if (const Loss loss = noted_loss(graph, output.name)) losses.push_back({output.name, loss});
  }
  return losses;
}

void complete_losses(TrainerOptions& options, const ComputationGraph& graph) {
  const std::vector<std::string> outputs = names_of(graph.outputs());
  if (!options.loss && options.losses.empty()) options.losses = noted_losses(graph);
  if (static_cast<bool>(options.loss) == !options.losses.empty()) {
    throw InvalidArgument("a trainer needs either `loss` or `losses`");
  }
  if (options.loss && outputs.size() > 1) {
    throw InvalidArgument("the graph has the outputs ", text::quoted_list(outputs),
                          "; name them in `losses`");
  }
  if (options.loss) options.losses = {{outputs[0], std::exchange(options.loss, {})}};
  for (WeightedLoss& term : options.losses) {
    if (std::ranges::count(outputs, term.output) == 0) {
      throw InvalidArgument("there is no output '", term.output, "' among ",
                            text::quoted_list(outputs));
    }
    if (!term.loss) throw InvalidArgument("the output '", term.output, "' is given no loss");
    require_at_least("the weight of a loss", term.weight, 0);
    if (term.labels.empty()) term.labels = term.output;
    term.loss = in_usual_layout(graph, term.output, term.loss);
  }
}

/// Where `tensor` is first NaN or infinite, as a clause; empty if nowhere.
std::string find_not_finite(const std::string& subject, const Tensor& tensor,
                            const StepSettings* rows) {
  if (!is_floating(tensor.dtype())) return {};
  const std::vector<float> values = tensor.to_vector<float>();
  const auto found =
      std::ranges::find_if_not(values, [](float value) { return std::isfinite(value); });
  if (found == values.end()) return {};
  std::string clause = join_text(subject, " holds ", *found);
  if (rows == nullptr || tensor.rank() == 0) return clause;
  const int64_t row = (found - values.begin()) / (std::ssize(values) / tensor.shape()[0]);
  return join_text(clause, " in row ",
                   row < std::ssize(rows->row_numbers) ? rows->row_numbers[row] : row);
}

}  // namespace

Stepper::Stepper(ComputationGraph graph, TrainerOptions options)
    : graph_(std::move(graph)), options_(std::move(options)) {
  complete_losses(options_, graph_);
  require_at_least("accumulate", options_.accumulate, 1);
  require_at_least("truncate", options_.truncate.value_or(1), 1);
  require_at_least("threads", options_.threads, 0);
  if (options_.threads == 0) options_.threads = num_threads();
  for (const WeightedLoss& term : options_.losses) {
    if (std::ranges::count(label_names_, term.labels) == 0) label_names_.push_back(term.labels);
  }
  require_trainable(graph_.data(), options_.losses);
  GraphData data = graph_.data();
  for (auto& [name, weight] : data.weights) {
    if (!weight.is_quantized())
      weight.tensor = weights_.emplace(name, weight.floats().clone()).first->second;
  }
  // This lets go of the first weights, so that the updater's state can have their memory.
  graph_ = ComputationGraph(std::move(data));
  update_state_ = initial_update_state(graph_.data(), options_);
}

StepData Stepper::conform(const Batch& batch) const {
  for (const auto& [name, tensor] : batch.inputs) {
    if (tensor.rank() > 0 && tensor.shape()[0] == 0) throw InvalidArgument("the batch is empty");
  }
  return {conform_inputs(graph_.inputs(), batch.inputs),
          match_names(label_names_, batch.labels, "set of labels")};
}

std::shared_ptr<const Plan> Stepper::plan(StepKind kind, const StepData& data) {
  PlanCache::Key key = {static_cast<int64_t>(kind), static_cast<int64_t>(data.piece),
                        active_threads()};
  for (const NamedTensors* tensors :
       {&data.inputs, &data.labels, &data.carried, &data.found.tensors})
    PlanCache::extend(key, *tensors);
  PlanCache::extend(key, data.inputs, graph_.data().deciding_inputs);
  PlanCache::extend(key, data.found.tensors, data.found.deciding);
  PlanCache& cache = kind == StepKind::Count ? count_plans_ : plans_;
  if (auto known = cache.find(key)) return known;
  return cache.add(std::move(key),
                   compile(make_step_function(graph_.data(), options_, kind, data, common_)));
}

Plan Stepper::compile(Function function) {
  return internal::compile(std::move(function), options_.compile, constants_);
}

std::optional<StepData> Stepper::discover(StepKind kind, const StepData& data,
                                          const StepSettings& settings) {
  if (!graph_.data().waits_for_data) return std::nullopt;
  if (!discovery_) discovery_ = std::make_unique<Discovery>(options_.compile);
  StepData known = data;
  known.found = discovery_->run(graph_.data(), mode_of(kind, data), [&](const Port& port) {
    if (port.role == Role::Random) return Tensor::scalar(settings.random_key);
    if (port.role == Role::Data) return data.inputs.at(port.name);
    return port.role == Role::Carry ? data.carried.at(port.name) : weights_.at(port.name);
  });
  return known;
}

PlanSummary Stepper::explain(StepKind kind, const StepData& data, const StepSettings& settings) {
  const ThreadScope threads(options_.threads);
  return summarize(*plan(kind, discover(kind, data, settings).value_or(data)));
}

StepResults Stepper::execute(const Plan& plan, const StepData& data, const StepSettings& settings,
                             const StepPorts& ports) {
  const auto address_of = [&](const Plan::External& input) -> const void* {
    switch (input.role) {
      case Role::Data:
        return data.inputs.at(input.name).data();
      case Role::Label:
        return data.labels.at(input.name).data();
      case Role::Carry:
        return data.carried.at(input.name).data();
      case Role::Found:
        return data.found.tensors.at(input.name).data();
      case Role::Random:
        return &settings.random_key;
      case Role::Setting:
        if (input.name == kRateSetting) return &settings.rate_factor;
        if (input.name == kStepSetting) return &settings.update_number;
        [[fallthrough]];
      case Role::Gradient:
        return ports.inputs->at(input.name).data();
      default:
        return (weights_.contains(input.name) ? weights_ : update_state_).at(input.name).data();
    }
  };
  std::vector<const void*> externals;
  externals.reserve(plan.inputs.size() + plan.outputs.size());
  std::ranges::transform(plan.inputs, std::back_inserter(externals), address_of);

  // Once the plan has written the weights, nothing may fail, not even an allocation.
  StepResults results;
  results.loss.reserve(options_.losses.size());
  std::vector<float> parts(2 * options_.losses.size());
  for (const Plan::External& output : plan.outputs) {
    if (output.role == Role::Data) {
      externals.push_back(parts.data());
      continue;
    }
    if (output.role == Role::Gradient && ports.outputs != nullptr) {
      externals.push_back(ports.outputs->at(output.name).data());
      continue;
    }
    const Tensor tensor = Tensor::uninitialized(output.dtype, output.shape);
    externals.push_back(tensor.data());
    (output.role == Role::Carry ? results.carried : results.gradients).set(output.name, tensor);
  }
  const FlushDenormalsScope flush;
  workspace_.run(plan, externals, settings.row_numbers, ports.after_step);
  for (size_t i = 0; i < parts.size(); i += 2) {
    results.loss.sums.push_back(double{parts[i]} * (parts[i + 1] > 0 ? parts[i + 1] : 1));
    results.loss.counts.push_back(parts[i + 1]);
  }
  return results;
}

StepResults Stepper::run(StepKind kind, const StepData& data, const StepSettings& settings) {
  const ThreadScope threads(options_.threads);
  const std::optional<StepData> discovered = discover(kind, data, settings);
  const StepData& known = discovered ? *discovered : data;
  try {
    return execute(*plan(kind, known), known, settings);
  } catch (const GuardFailure& failure) {
    throw_not_finite(failure, diagnose(known, settings));
  }
}

void throw_not_finite(const GuardFailure& failure, const std::string& cause) {
  throw NotFinite(failure.what(), cause.empty() ? "" : ", since ", cause,
                  "; this step has changed nothing");
}

std::string Stepper::diagnose(const StepData& data, const StepSettings& settings) {
  // The step is replayed without fusion, so that every vertex's result exists. An input is blamed
  // only through a vertex that it spoils, since behind a mask it may hold anything.
  const Function replay =
      make_step_function(graph_.data(), options_, StepKind::Diagnose, data, common_);
  std::string clause;
  const auto examine = [&](std::string_view noun, const std::string& name, const Tensor* tensor,
                           bool has_rows) {
    if (!clause.empty() || tensor == nullptr) return;
    clause =
        find_not_finite(join_text(noun, " '", name, '\''), *tensor, has_rows ? &settings : nullptr);
  };
  try {
    execute(internal::compile(replay, CompileOptions::unoptimized(), constants_), data, settings);
  } catch (const GuardFailure& failure) {
    const GraphNode& node = graph_.node(failure.subject);
    for (const std::string& name : node.inputs)
      examine("input", name, data.inputs.find(name), true);
    for (const std::string& name : node.weights)
      examine("the weight", name, weights_.contains(name) ? &weights_.at(name) : nullptr, false);
    return clause.empty() ? join_text(describe(node), " gives such a value") : clause;
  }
  for (const auto& [name, labels] : data.labels) examine("the set of labels", name, &labels, true);
  return clause;
}

}  // namespace weft::internal
