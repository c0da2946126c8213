#include "weft/graph/training/stepper.h"

#include <algorithm>
#include <cmath>

#include "weft/core/system/thread_scope.h"
#include "weft/graph/compiler/compile.h"
#include "weft/graph/distributed/share_ports.h"
#include "weft/graph/runtime/inputs.h"
#include "weft/graph/training/trainer.h"
#include "weft/graph/training/update.h"

namespace weft::internal {
namespace {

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

Stepper::Stepper(Goal goal) : goal_(std::move(goal)), label_names_(label_names(goal_)) {
  const GraphData& data = graph().data();
  Function forward = lower(data, {.training = true});
  common_.tables = find_tables(forward);
  require_trainable(data, std::move(forward));
  // A vertex that cannot be run in pieces says so now.
  if (options().truncate) lower(data, {.training = true, .piece = Piece::First});
  for (const auto& [name, weight] : data.weights) {
    if (!weight.is_quantized()) weights_.emplace(name, weight.tensor.get());
  }
  UpdateStart start = start_update(data, options(), common_.tables);
  update_state_ = std::move(start.states);
  common_.sparse_tables = std::move(start.sparse_tables);
}

StepData Stepper::conform(const Batch& batch) const {
  for (const auto& [name, tensor] : batch.inputs) {
    if (tensor.rank() > 0 && tensor.shape()[0] == 0) throw InvalidArgument("the batch is empty");
  }
  const NamedTensors labels = without_names(batch.labels, goal_.spare_labels);
  if (label_names_.empty() && !labels.empty())
    throw InvalidArgument("the batch has labels, but no loss takes any");
  return {conform_inputs(graph().inputs(), without_names(batch.inputs, goal_.spare_inputs)),
          match_names(label_names_, labels, "set of labels")};
}

PlanCache::Key Stepper::key_of(StepKind kind, const StepData& data) const {
  PlanCache::Key key = {static_cast<int64_t>(kind), static_cast<int64_t>(data.piece),
                        active_threads()};
  for (const NamedTensors* tensors :
       {&data.inputs, &data.labels, &data.carried, &data.found.tensors})
    PlanCache::extend(key, *tensors);
  PlanCache::extend(key, data.inputs, graph().data().deciding_inputs);
  PlanCache::extend(key, data.found.tensors, data.found.deciding);
  return key;
}

Function Stepper::function(StepKind kind, const StepData& data) {
  return make_step_function(graph().data(), options(), kind, data, common_);
}

std::shared_ptr<const Plan> Stepper::plan(StepKind kind, const StepData& data) {
  PlanCache::Key key = key_of(kind, data);
  PlanCache& cache = kind == StepKind::Count ? count_plans_ : plans_;
  if (auto known = cache.find(key)) return known;
  return cache.add(std::move(key), compile(function(kind, data)));
}

Plan Stepper::compile(Function function) {
  return internal::compile(std::move(function), options().compile, constants_);
}

std::optional<StepData> Stepper::discover(StepKind kind, const StepData& data,
                                          const StepSettings& settings) {
  if (!graph().data().waits_for_data) return std::nullopt;
  if (!discovery_) discovery_ = std::make_unique<Discovery>(options().compile);
  StepData known = data;
  known.found = discovery_->run(graph().data(), mode_of(kind, data), [&](const Port& port) {
    if (port.role == Role::Random) return Tensor::scalar(settings.random_key);
    if (port.role == Role::Data) return data.inputs.at(port.name);
    return port.role == Role::Carry ? data.carried.at(port.name) : weights_.at(port.name);
  });
  return known;
}

PlanSummary Stepper::explain(StepKind kind, const StepData& data, const StepSettings& settings) {
  const ThreadScope threads(options().threads);
  return summarize(*plan(kind, discover(kind, data, settings).value_or(data)));
}

const void* Stepper::address_of(Role role, const std::string& name, const StepData& data,
                                const StepSettings& settings) const {
  const auto among = [&](const NamedTensors& tensors) {
    const Tensor* const found = tensors.find(name);
    return found != nullptr ? found->data() : nullptr;
  };
  switch (role) {
    case Role::Data:
      return among(data.inputs);
    case Role::Label:
      return among(data.labels);
    case Role::Carry:
      return among(data.carried);
    case Role::Found:
      return among(data.found.tensors);
    case Role::Random:
      return &settings.random_key;
    case Role::Setting:
      if (name == kFirstRowSetting) return &settings.first_row;
      return name == kRateSetting   ? &settings.rate_factor
             : name == kStepSetting ? &settings.update_number
                                    : nullptr;
    case Role::Gradient:
      return nullptr;
    default:
      for (const Tensors* tensors : {&weights_, &update_state_}) {
        if (const auto found = tensors->find(name); found != tensors->end())
          return found->second.data();
      }
      return nullptr;
  }
}

StepResults Stepper::execute(const Plan& plan, const StepData& data, const StepSettings& settings,
                             const StepPorts& ports) {
  std::vector<const void*> externals;
  externals.reserve(plan.inputs.size() + plan.outputs.size());
  for (const Plan::External& input : plan.inputs) {
    const void* const own = address_of(input.role, input.name, data, settings);
    const bool is_port =
        own == nullptr && (input.role == Role::Setting || input.role == Role::Gradient);
    externals.push_back(is_port ? ports.inputs->at(input.name).data() : own);
  }

  // Once the plan has written the weights, nothing may fail, not even an allocation.
  StepResults results;
  std::vector<float> parts;
  for (const Plan::External& output : plan.outputs) {
    if (output.role == Role::Data) {
      parts.resize(output.shape.num_elements());
      results.loss.reserve(parts.size() / 2);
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
  results.loss.append(parts);
  return results;
}

StepResults Stepper::run(StepKind kind, const StepData& data, const StepSettings& settings) {
  const ThreadScope threads(options().threads);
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
  const Function replay = function(StepKind::Diagnose, data);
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
    const GraphNode& node = graph().node(failure.subject);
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
