#include "weft/graph/model.h"

#include <array>
#include <mutex>

#include "weft/core/internal/thread_scope.h"
#include "weft/core/threads.h"
#include "weft/graph/compiler/internal/lowering.h"
#include "weft/graph/compiler/internal/passes.h"
#include "weft/graph/compiler/internal/plan_cache.h"
#include "weft/graph/internal/inputs.h"
#include "weft/graph/internal/text_table.h"

namespace weft {

using internal::Function;
using internal::Piece;
using internal::Plan;
using internal::Port;
using internal::Role;

namespace {

/// The work that no shape changes: the weights become constants, and are folded.
Function specialize(const internal::GraphData& graph, Piece piece, const CompileOptions& options) {
  Function function = internal::lower(graph, {.piece = piece});
  internal::dump(options, "lower", function);
  function = internal::bind(
      function, [&](const Port& port, const TensorType& type) -> internal::InputBinding {
        if (port.role != Role::Parameter && port.role != Role::State) return type;
        return graph.weights.at(port.name).tensor;
      });
  function = simplify(function, options);
  if (options.fold_scales) {
    function = simplify(fold_scales(function), options);
    internal::dump(options, "fold_scales", function);
  }
  return function;
}

Tensor only_output(const NamedTensors& outputs) {
  if (outputs.size() != 1) {
    throw InvalidArgument("the graph has the outputs ", internal::quoted_list(outputs.names()),
                          "; give the input by its name to get them all");
  }
  return outputs.begin()->tensor;
}

}  // namespace

struct Model::Shared {
  Shared(ComputationGraph source, ModelOptions settings)
      : graph(std::move(source)), options(std::move(settings)), plans(options.max_plans) {
    if (options.threads < 0) throw InvalidArgument("threads cannot be ", options.threads);
    if (options.threads == 0) options.threads = num_threads();
  }

  /// Call it with `compiling` held.
  const Function& function(Piece piece) {
    std::optional<Function>& known = functions[static_cast<size_t>(piece)];
    if (!known) known = specialize(graph.data(), piece, options.compile);
    return *known;
  }

  const Function& prepare(Piece piece) {
    const internal::ThreadScope threads(options.threads);
    const std::lock_guard lock(compiling);
    return function(piece);
  }

  std::shared_ptr<const Plan> plan(Piece piece, const NamedTensors& inputs,
                                   const NamedTensors& carried) {
    internal::PlanCache::Key key = {static_cast<int64_t>(piece)};
    internal::PlanCache::extend(key, inputs);
    internal::PlanCache::extend(key, carried);
    internal::PlanCache::extend(key, inputs, graph.data().deciding_inputs);
    const auto find = [&] {
      const std::lock_guard lock(mutex);
      return plans.find(key);
    };
    if (auto known = find()) return known;
    const std::lock_guard compile_lock(compiling);
    if (auto known = find()) return known;

    const Function bound =
        internal::bind(function(piece), [&](const Port& port, const TensorType&) {
          return internal::bind_input(port.name, port.role == Role::Carry ? carried : inputs,
                                      graph.data().deciding_inputs);
        });
    Plan compiled = compile(bound, options.compile, constants);
    const std::lock_guard lock(mutex);
    return plans.add(std::move(key), std::move(compiled));
  }

  /// Replaces `carried` by what the next piece needs, if all goes well.
  MaskedOutputs run(Piece piece, const NamedTensors& given, NamedTensors& carried) {
    const internal::ThreadScope threads(options.threads);
    const NamedTensors inputs = internal::conform_inputs(graph.inputs(), given);
    const std::shared_ptr<const Plan> chosen = plan(piece, inputs, carried);

    std::vector<const void*> externals;
    for (const Plan::External& input : chosen->inputs) {
      externals.push_back((input.role == Role::Carry ? carried : inputs).at(input.name).data());
    }
    MaskedOutputs results;
    NamedTensors next;
    for (const Plan::External& output : chosen->outputs) {
      const Tensor tensor = Tensor::uninitialized(output.dtype, output.shape);
      externals.push_back(tensor.data());
      (output.role == Role::Data   ? results.outputs
       : output.role == Role::Mask ? results.masks
                                   : next)
          .set(output.name, tensor);
    }

    internal::Workspace workspace = borrow_workspace();
    workspace.run(*chosen, externals);
    carried = std::move(next);
    const std::lock_guard lock(mutex);
    idle_workspaces.push_back(std::move(workspace));
    return results;
  }

  internal::Workspace borrow_workspace() {
    const std::lock_guard lock(mutex);
    if (idle_workspaces.empty()) return {};
    internal::Workspace workspace = std::move(idle_workspaces.back());
    idle_workspaces.pop_back();
    return workspace;
  }

  ComputationGraph graph;
  ModelOptions options;

  /// Held through a compilation, which calls with a known plan do not wait for.
  std::mutex compiling;
  std::array<std::optional<Function>, 3> functions;
  internal::ConstantCache constants;

  std::mutex mutex;
  internal::PlanCache plans;
  std::vector<internal::Workspace> idle_workspaces;
};

Model::Model(const ComputationGraph& graph, const ModelOptions& options)
    : shared_(std::make_shared<Shared>(graph, options)) {
  shared_->prepare(Piece::Whole);
}

Tensor Model::run(const Tensor& input) const { return only_output(run(NamedTensors{{"", input}})); }

NamedTensors Model::run(const NamedTensors& inputs) const { return run_with_masks(inputs).outputs; }

Model::MaskedOutputs Model::run_with_masks(const NamedTensors& inputs) const {
  NamedTensors carried;
  return shared_->run(Piece::Whole, inputs, carried);
}

PlanSummary Model::explain(const NamedTensors& inputs) const {
  const internal::ThreadScope threads(shared_->options.threads);
  return summarize(
      *shared_->plan(Piece::Whole, internal::conform_inputs(graph().inputs(), inputs), {}));
}

const ComputationGraph& Model::graph() const { return shared_->graph; }

Runner::Runner(Model model) : model_(std::move(model)) { model_.shared_->prepare(Piece::First); }

Tensor Runner::step(const Tensor& input) {
  if (model_.graph().outputs().size() != 1)
    return model_.run(input);  // Refuses, before any state changes.
  return only_output(step(NamedTensors{{"", input}}));
}

NamedTensors Runner::step(const NamedTensors& inputs) {
  return model_.shared_->run(state_.empty() ? Piece::First : Piece::Later, inputs, state_).outputs;
}

NamedTensors Runner::state() const {
  NamedTensors copy;
  for (const auto& [name, tensor] : state_) copy.set(name, tensor.clone());
  return copy;
}

void Runner::set_state(const NamedTensors& state) {
  if (state.empty()) return reset();
  const Function& function = model_.shared_->prepare(Piece::Later);
  std::vector<NamedType> expected;
  for (const Port& port : function.inputs) {
    if (port.role == Role::Carry) expected.push_back({port.name, function.type(port.value)});
  }
  state_ = with_context([] { return "the state"; },
                        [&] { return internal::conform_inputs(expected, state); });
  state_ = this->state();
}

}  // namespace weft
