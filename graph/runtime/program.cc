#include "weft/graph/runtime/program.h"

#include <algorithm>

#include "weft/core/system/cancellation.h"
#include "weft/core/system/thread_scope.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/runtime/growing.h"
#include "weft/graph/runtime/model.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

using Tensors = std::vector<Tensor>;

std::shared_ptr<const Plan> plan_for(const Stage& stage, const Tensors& slots, Planner& planner) {
  using enum Stage::Reading;
  PlanCache::Key key = {reinterpret_cast<intptr_t>(&stage), active_threads()};
  for (const auto [slot, reading] : stage.inputs) {
    if (reading != Handle) PlanCache::extend(key, slots[slot]);
    if (reading == Decides) PlanCache::extend_by_elements(key, slots[slot]);
  }
  if (auto known = planner.find(key)) return known;
  const auto bound = [&] {
    return bind(stage.function, [&](const Port& port, const TensorType& type) -> InputBinding {
      const auto [slot, reading] = stage.inputs[&port - stage.function.inputs.data()];
      if (reading == Decides) return slots[slot].clone();
      return reading == Handle ? type : TensorType::of(slots[slot]);
    });
  };
  return planner.provide(key, bound, stage.optimizes);
}

void run_plan(const Stage& stage, Tensors& slots, Execution& execution) {
  using enum Stage::Reading;
  std::vector<const void*> externals;
  externals.reserve(stage.inputs.size() + stage.outputs.size());
  for (const auto [slot, reading] : stage.inputs) {
    Tensor& tensor = slots[slot];
    if (reading != Shape && !tensor.is_contiguous() && !(reading == Handle && has_room(tensor)))
      tensor = tensor.contiguous();
    if (reading != Decides) externals.push_back(reading == Handle ? &tensor : tensor.data());
  }
  const std::shared_ptr<const Plan> plan = plan_for(stage, slots, execution.planner);
  for (size_t i = 0; const Plan::External& output : plan->outputs) {
    slots[stage.outputs[i]] = Tensor::uninitialized(output.dtype, output.shape);
    externals.push_back(slots[stage.outputs[i++]].data());
  }
  execution.workspace.run(*plan, externals);
}

Tensors repeat(const Node& node, const Program& body, const Tensors& inputs, Execution& execution) {
  const CompileOptions& options = execution.planner.options();
  const int64_t carried = node.attributes.integer("carried");
  const auto starts = inputs.begin() + 2 + carried;
  const auto captured = inputs.begin() + 2 + std::ssize(node.results);
  std::vector<Rows> gathered;
  for (auto start = starts; start != captured; ++start)
    gathered.emplace_back(*start, options.max_memory);

  Tensors arguments(inputs.begin() + 1, starts);
  arguments.insert(arguments.end(), captured, inputs.end());
  const bool is_limited = options.max_rounds > 0 && !is_set(node.attributes, "is_scan");
  bool goes_on = inputs[1].item<bool>();
  for (int64_t round = 0, most = inputs[0].item<int64_t>(); goes_on && round < most; ++round) {
    if (is_limited && ++execution.rounds > options.max_rounds) {
      throw Error(node.origin, ": the loops have gone round ", options.max_rounds,
                  " times, which is the limit that `.max_rounds` sets");
    }
    arguments[0] = Tensor::scalar(round);
    Tensors made = body.run(arguments, execution);
    goes_on = made[0].item<bool>();
    std::move(made.begin() + 1, made.begin() + 1 + carried, arguments.begin() + 1);
    for (size_t i = 0; i < gathered.size(); ++i)
      with_context([&] { return node.origin; }, [&] { gathered[i].append(made[1 + carried + i]); });
  }
  Tensors results(arguments.begin() + 1, arguments.begin() + 1 + carried);
  for (const Rows& rows : gathered) results.push_back(rows.all());
  return results;
}

}  // namespace

Program::Program(const Function& function, const std::vector<std::string>& deciding,
                 const CompileOptions* fusing)
    : cut_(cut_into_stages(function, Timeline(function, deciding), fusing)) {
  for (const Stage& stage : cut_.stages) {
    std::vector<Program>& bodies = bodies_.emplace_back();
    for (const char* name : {"body", "then", "else"}) {
      if (stage.control && stage.control->attributes.contains(name))
        bodies.push_back({body_of(stage.control->attributes, name), {}});
    }
  }
}

Tensors Program::run(Tensors inputs, Execution& execution) const {
  Tensors slots = std::move(inputs);
  slots.reserve(cut_.slots.size());
  for (const auto& start : std::span(cut_.slots).subspan(slots.size()))
    slots.push_back(start ? *start : Tensor());
  CancelScope::check();
  for (size_t index = 0; index < cut_.stages.size(); ++index) {
    const Stage& stage = cut_.stages[index];
    if (stage.control) {
      Tensors operands;
      for (const Stage::Input& input : stage.inputs) operands.push_back(slots[input.slot]);
      Tensors results = run_control(index, std::move(operands), execution);
      for (size_t i = 0; i < results.size(); ++i) slots[stage.outputs[i]] = std::move(results[i]);
    } else {
      run_plan(stage, slots, execution);
    }
    for (const size_t slot : stage.spent) slots[slot] = {};
  }
  Tensors outputs;
  outputs.reserve(cut_.outputs.size());
  for (const size_t slot : cut_.outputs) outputs.push_back(slots[slot]);
  return outputs;
}

Tensors Program::run_control(size_t stage, Tensors inputs, Execution& execution) const {
  const Node& node = cut_.stages[stage].control.value();
  if (node.op->name == "grow") return {with_one_more_row(inputs[0], execution.keeps_room)};
  if (node.op->name == "repeat") return repeat(node, bodies_[stage][0], inputs, execution);
  const Program& branch = bodies_[stage][inputs[0].item<bool>() ? 0 : 1];
  inputs.erase(inputs.begin());
  return branch.run(std::move(inputs), execution);
}

}  // namespace weft::internal
