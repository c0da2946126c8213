#include "weft/graph/training/joint_steps.h"

#include <algorithm>

#include "weft/core/system/thread_scope.h"
#include "weft/graph/compiler/passes.h"

namespace weft::internal {
namespace {

/// The updaters' states and settings are each turn's own, and their ports start with its goal.
bool is_own_port(const Port& port, const Turn& turn) {
  return port.role == Role::Setting ||
         (port.role == Role::State && turn.stepper->update_state().contains(port.name));
}

Function join_steps(std::span<const Turn> turns) {
  FunctionBuilder builder;
  for (const Turn& turn : turns) {
    const auto name_of = [&](const Port& port) {
      return is_own_port(port, turn) ? join_text(turn.goal, '/', port.name) : '/' + port.name;
    };
    const Function step = turn.stepper->function(StepKind::Update, turn.data);
    Values arguments;
    for (const Port& port : step.inputs) {
      const std::optional<Value> updated =
          is_weight(port.role) ? builder.find_output(port.role, name_of(port)) : std::nullopt;
      arguments.push_back(updated ? *updated
                                  : builder.input(port.role, name_of(port), step.type(port.value)));
    }
    const Values results = splice(builder, step, arguments);
    for (size_t i = 0; const Port& port : step.outputs)
      builder.output(port.role, port.role == Role::Data ? join_text(turn.goal) : name_of(port),
                     results[i++]);
  }
  return builder.finish();
}

const void* find_input(const Plan::External& input, std::span<const Turn> turns) {
  const size_t slash = input.name.find('/');
  const std::string name = input.name.substr(slash + 1);
  for (const Turn& turn : turns) {
    if (slash > 0 && input.name.substr(0, slash) != std::to_string(turn.goal)) continue;
    if (const void* found = turn.stepper->address_of(input.role, name, turn.data, turn.settings))
      return found;
  }
  return nullptr;  // It is empty.
}

}  // namespace

bool JointSteps::suits(const Stepper& stepper) {
  const TrainerOptions& options = stepper.options();
  return options.accumulate == 1 && !options.truncate && !stepper.graph().data().waits_for_data &&
         !stepper.has_sparse_tables();
}

std::shared_ptr<const Plan> JointSteps::plan(std::span<const Turn> turns) {
  PlanCache::Key key;
  for (const Turn& turn : turns) {
    const PlanCache::Key own = turn.stepper->key_of(StepKind::Update, turn.data);
    key.insert(key.end(), {static_cast<int64_t>(turn.goal), std::ssize(own)});
    key.insert(key.end(), own.begin(), own.end());
  }
  if (auto known = plans_.find(key)) return known;
  return plans_.add(std::move(key), turns[0].stepper->compile(join_steps(turns)));
}

std::optional<std::vector<LossMean>> JointSteps::run(std::span<const Turn> turns) try {
  const ThreadScope threads(turns[0].stepper->options().threads);
  const std::shared_ptr<const Plan> joint = plan(turns);
  std::vector<const void*> externals;
  for (const Plan::External& input : joint->inputs) externals.push_back(find_input(input, turns));
  std::vector<std::vector<float>> parts(turns.size());
  std::vector<LossMean> losses(turns.size());
  for (size_t i = 0; i < turns.size(); ++i) {
    parts[i].resize(joint->outputs[i].shape.num_elements());
    losses[i].reserve(parts[i].size() / 2);
    externals.push_back(parts[i].data());
  }
  const FlushDenormalsScope flush;
  workspace_.run(*joint, externals);
  for (size_t i = 0; i < turns.size(); ++i) losses[i].append(parts[i]);
  return losses;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace weft::internal
