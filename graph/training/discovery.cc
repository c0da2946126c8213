#include "weft/graph/training/discovery.h"

#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/runtime/model.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// One round. The branches that it settles may hold further waits, for the next.
struct Exposure {
  /// Takes from inputs what the function would wait for, and what it selects: the trial and the
  /// step may round differently, and must agree on the selection.
  Function rest;
  /// Gives those as its outputs.
  Function probe;
  std::vector<std::string> deciding;
  std::vector<std::string> conditions;
};

std::optional<Exposure> expose(const Function& function, std::vector<std::string> deciding,
                               int round) {
  const Timeline timeline(function, deciding);
  if (timeline.is_one_stage()) return std::nullopt;
  Exposure exposure{function, function, std::move(deciding)};
  Function& rest = exposure.rest;
  exposure.probe.outputs.clear();
  const auto feed = [&](ValueId from, ValueId to) {
    const std::string name = join_text("found ", round, '.', exposure.probe.outputs.size());
    exposure.probe.outputs.push_back({Role::Found, name, from});
    rest.inputs.push_back({Role::Found, name, to});
    return name;
  };
  for (size_t index = 0; index < rest.nodes.size(); ++index) {
    Node& node = rest.nodes[index];
    if (node.op->name == "loop" ||
        (node.op->selects && !timeline.is_known(node.results[0], timeline.level_of_node(index)))) {
      for (const ValueId result : node.results) feed(result, result);
      node.op = nullptr;
    } else if (timeline.waits(index)) {
      rest.values.push_back({like(function.type(node.inputs[0]))});
      const auto fed = static_cast<ValueId>(rest.values.size() - 1);
      (node.op->is_control ? exposure.conditions : exposure.deciding)
          .push_back(feed(std::exchange(node.inputs[0], fed), fed));
    }
  }
  std::erase_if(rest.nodes, [](const Node& node) { return node.op == nullptr; });
  return exposure;
}

Function take_branches(const Exposure& exposure, const NamedTensors& found) {
  return bind(exposure.rest, [&](const Port& port, const TensorType& type) -> InputBinding {
    if (port.role == Role::Found && std::ranges::count(exposure.conditions, port.name) > 0)
      return found.at(port.name);
    return type;
  });
}

}  // namespace

Function with_findings(Function function, const GraphData& graph, const Findings& findings) {
  if (findings.tensors.empty()) return function;
  std::vector<std::string> deciding = graph.deciding_inputs;
  for (int round = 0; const std::optional<Exposure> exposure = expose(function, deciding, round);
       ++round) {
    function = take_branches(*exposure, findings.tensors);
    deciding = exposure->deciding;
  }
  return function;
}

struct Discovery::Trial {
  Exposure exposure;
  Program program;
};

Discovery::Discovery(const CompileOptions& options)
    : planner_(options, ModelOptions().max_plans, ModelOptions().max_plan_bytes) {}

Discovery::~Discovery() = default;

std::unique_ptr<Discovery::Trial> Discovery::make_trial(const Function& function,
                                                        const std::vector<std::string>& deciding,
                                                        int round) {
  std::optional<Exposure> exposure = expose(function, deciding, round);
  if (!exposure) return nullptr;
  Program program(lower_control(prune(exposure->probe), planner_.options()), deciding);
  return std::make_unique<Trial>(Trial{std::move(*exposure), std::move(program)});
}

Findings Discovery::run(const GraphData& graph, LoweringMode mode, const Arguments& arguments) {
  Findings findings;
  std::vector<int> path = {mode.training ? 1 : 0, static_cast<int>(mode.piece)};
  const Exposure* last = nullptr;
  for (int round = 0;; ++round) {
    if (!trials_.contains(path)) {
      trials_.emplace(
          path, last == nullptr
                    ? make_trial(lower(graph, mode), graph.deciding_inputs, round)
                    : make_trial(take_branches(*last, findings.tensors), last->deciding, round));
    }
    const Trial* const trial = trials_.at(path).get();
    if (trial == nullptr) return findings;
    last = &trial->exposure;
    std::vector<Tensor> inputs;
    inputs.reserve(last->probe.inputs.size());
    for (const Port& port : last->probe.inputs)
      inputs.push_back(port.role == Role::Found ? findings.tensors.at(port.name) : arguments(port));
    Execution execution{planner_, workspace_};
    const std::vector<Tensor> outputs = trial->program.run(std::move(inputs), execution);
    path.push_back(-1);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string& name = last->probe.outputs[i].name;
      findings.tensors.set(name, outputs[i].clone());
      const bool is_condition = std::ranges::count(last->conditions, name) > 0;
      if (is_condition) path.push_back(outputs[i].item<bool>() ? 1 : 0);
      if (is_condition || std::ranges::count(last->deciding, name) > 0)
        findings.deciding.push_back(name);
    }
  }
}

void require_discoverable(const Function& function) {
  for (const Node& node : function.nodes) {
    if (node.op->name == "if") {
      for (const char* branch : {"then", "else"})
        with_context([&] { return node.origin; },
                     [&] { require_discoverable(body_of(node.attributes, branch)); });
    }
    if (node.op->name != "scan") continue;
    const Function& body = body_of(node.attributes);
    std::vector<std::string> sizes;
    for (const Port& port : body.inputs) {
      if (can_have_contents(body.type(port.value))) sizes.push_back(port.name);
    }
    if (!Timeline(body, sizes).is_one_stage())
      throw Unsupported(
          node.origin, ": a scan cannot be trained if data decides sizes or branches in its steps");
  }
}

}  // namespace weft::internal
