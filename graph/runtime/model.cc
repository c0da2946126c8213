#include "weft/graph/runtime/model.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "weft/core/system/thread_scope.h"
#include "weft/core/system/threads.h"
#include "weft/core/text/wording.h"
#include "weft/graph/compiler/compile.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/slice_batches.h"
#include "weft/graph/loose_inputs.h"
#include "weft/graph/lowering.h"
#include "weft/graph/names.h"
#include "weft/graph/runtime/inputs.h"
#include "weft/graph/runtime/plan_cache.h"
#include "weft/graph/runtime/workspace.h"
#include "weft/graph/wiring.h"

namespace weft {

using internal::Function;
using internal::Piece;
using internal::Plan;
using internal::Port;
using internal::Role;

namespace {

/// The work that no size changes: the weights become constants, and are folded.
Function fold_weights(const internal::GraphData& graph, Piece piece, CompileOptions options,
                      internal::WeightLoans& loans) {
  options.remove_identities = false;  // They wait until it is known which sizes are 1.
  Function function = internal::lower(graph, {.piece = piece});
  internal::dump(options, "lower", function);
  // They are held to the end, so that no folded constant can come to have the address of one.
  std::vector<Tensor> weights;
  internal::WeightLoans::Lenders lenders;
  function = internal::bind(
      function, [&](const Port& port, const TensorType& type) -> internal::InputBinding {
        if (port.role != Role::Parameter && port.role != Role::State) return type;
        const internal::HeldTensor& weight = graph.weights.at(port.name).tensor;
        lenders.emplace(weights.emplace_back(weight.get()).data(), weight);
        return weights.back();
      });
  function = simplify(std::move(function), options);
  if (options.fold_scales) {
    function = simplify(fold_scales(function), options);
    internal::dump(options, "fold_scales", function);
  }
  if (options.merge_projections) {
    function = merge_projections(function);
    internal::dump(options, "merge_projections", function);
  }
  // A weight that is rounded cannot be unpacked.
  const bool is_exact = internal::usable_precision(options.precision) == Precision::F32;
  return options.fold_constants && is_exact ? loans.borrow(function, lenders) : function;
}

/// The named sizes that are 0 or 1, and so may broadcast or vanish.
using SmallSizes = std::map<std::string, int64_t>;

SmallSizes find_small_sizes(const std::vector<NamedType>& declared, const NamedTensors& inputs) {
  SmallSizes small;
  for (const auto& [name, type] : declared) {
    const Shape& shape = inputs.at(name).shape();
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type[axis].is_name() && shape[axis] < 2) small.emplace(type[axis].name(), shape[axis]);
    }
  }
  return small;
}

/// The work that all inputs with these small sizes share, which leaves each plan little to do.
Function specialize(const Function& folded, const SmallSizes& small,
                    const CompileOptions& options) {
  Function function = internal::bind(folded, [&](const Port& port, TensorType type) {
    for (Size& size : type.sizes) {
      if (!size.is_name()) continue;
      // Nothing has checked yet that a carried state fits the inputs.
      const auto known = small.find(size.name());
      size = port.role == Role::Carry ? Size() : known != small.end() ? known->second : size;
    }
    return type;
  });
  function = simplify(std::move(function), options);
  if (options.recognize) {
    function = simplify(recognize(function, false), options);
    internal::dump(options, "recognize", function);
  }
  return function;
}

/// Whether `given` can be used as it is, as far as that does not depend on its shapes.
bool is_ready(const std::vector<NamedType>& declared, const NamedTensors& given) {
  return std::ranges::equal(declared, given, [&](const NamedType& input, const auto& entry) {
    return (entry.name == input.name || (entry.name.empty() && declared.size() == 1)) &&
           entry.tensor.dtype() == input.type.dtype && entry.tensor.is_contiguous();
  });
}

Tensor checked_buffer(const NamedTensors& buffers, const Plan::External& output,
                      const NamedTensors& inputs) {
  const Tensor* const found = buffers.find(output.name);
  if (found == nullptr)
    throw InvalidArgument("there is no tensor for the output '", output.name, "'");
  Tensor buffer = *found;
  if (buffer.dtype() != output.dtype || buffer.shape() != output.shape || !buffer.is_contiguous()) {
    throw InvalidArgument("the output '", output.name, "' needs a contiguous ", output.dtype,
                          output.shape, ", but was given ", describe(buffer));
  }
  const auto start = reinterpret_cast<uintptr_t>(buffer.mutable_data());
  for (const NamedTensors* others : {&inputs, &buffers}) {
    for (const auto& [name, other] : *others) {
      const auto other_start = reinterpret_cast<uintptr_t>(other.data());
      if (&other != found &&
          std::max(start, other_start) <
              std::min(start + buffer.num_bytes(), other_start + other.num_bytes()))
        throw InvalidArgument("the tensor for the output '", output.name, "' overlaps '", name,
                              "'");
    }
  }
  return buffer;
}

Tensor only_output(const NamedTensors& outputs) {
  if (outputs.size() != 1) {
    throw InvalidArgument("the graph has the outputs ", text::quoted_list(outputs.names()),
                          "; give the input by its name to get them all");
  }
  return outputs.begin()->tensor;
}

}  // namespace

struct Model::Shared {
  Shared(ComputationGraph source, ModelOptions settings)
      : graph(std::move(source)),
        options(std::move(settings)),
        plans(options.max_plans, options.max_plan_bytes) {
    if (options.threads < 0) throw InvalidArgument("threads cannot be ", options.threads);
    if (options.threads == 0) options.threads = num_threads();
  }

  /// Call these two with `compiling` held.
  const Function& folded(Piece piece) {
    std::optional<Function>& known = folded_functions[static_cast<size_t>(piece)];
    if (!known)
      constants.keep(
          known.emplace(fold_weights(graph.data(), piece, options.compile, constants.loans())));
    return *known;
  }

  const Function& specialized(Piece piece, const NamedTensors& inputs) {
    const std::pair key(piece, find_small_sizes(graph.inputs(), inputs));
    auto known = specialized_functions.find(key);
    if (known == specialized_functions.end()) {
      Function function = specialize(folded(piece), key.second, options.compile);
      known = specialized_functions.emplace(key, std::move(function)).first;
      constants.keep(known->second);
    }
    return known->second;
  }

  const Function& prepare(Piece piece) {
    const internal::ThreadScope threads(options.threads);
    const std::lock_guard lock(compiling);
    return folded(piece);
  }

  internal::PlanCache::Key key_of(Piece piece, const NamedTensors& inputs,
                                  const NamedTensors& carried) const {
    internal::PlanCache::Key key;
    key.reserve(2 + (inputs.size() + carried.size()) * (2 + kMaxRank));
    key.insert(key.end(), {static_cast<int64_t>(piece), internal::active_threads()});
    internal::PlanCache::extend(key, inputs);
    internal::PlanCache::extend(key, carried);
    internal::PlanCache::extend(key, inputs, graph.data().deciding_inputs);
    return key;
  }

  std::shared_ptr<const Plan> find_plan(const internal::PlanCache::Key& key) {
    const std::lock_guard lock(mutex);
    return plans.find(key);
  }

  /// For inputs that conform to the graph's.
  std::shared_ptr<const Plan> plan(Piece piece, const NamedTensors& inputs,
                                   const NamedTensors& carried) {
    internal::PlanCache::Key key = key_of(piece, inputs, carried);
    if (auto known = find_plan(key)) return known;
    const std::lock_guard compile_lock(compiling);
    if (auto known = find_plan(key)) return known;

    Function bound =
        internal::bind(specialized(piece, inputs), [&](const Port& port, const TensorType&) {
          return internal::bind_input(port.name, port.role == Role::Carry ? carried : inputs,
                                      graph.data().deciding_inputs);
        });
    if (options.compile.slice_batches) {
      bound = internal::slice_batches(internal::prune(std::move(bound)));
      internal::dump(options.compile, "slice_batches", bound);
    }
    Plan compiled = compile(std::move(bound), options.compile, constants);
    const std::lock_guard lock(mutex);
    return plans.add(std::move(key), std::move(compiled));
  }

  /// Replaces `carried` by what the next piece needs, if all goes well.
  MaskedOutputs run(Piece piece, const NamedTensors& given, NamedTensors& carried,
                    const NamedTensors* buffers = nullptr) {
    const internal::ThreadScope threads(options.threads);
    // Shapes that have a plan have been checked before.
    if (graph.data().deciding_inputs.empty() && is_ready(graph.inputs(), given)) {
      if (const auto known = find_plan(key_of(piece, given, carried)))
        return execute(*known, given, carried, buffers);
    }
    if (Shared* const looser = looser_for(given))
      return looser->run(piece, given, carried, buffers);
    const NamedTensors inputs = internal::conform_inputs(graph.inputs(), given);
    return execute(*plan(piece, inputs, carried), inputs, carried, buffers);
  }

  /// Null unless `given` needs other inputs than the graph declares.
  Shared* looser_for(const NamedTensors& given) {
    std::vector<NamedType> inputs = internal::loose_inputs(graph, given);
    if (inputs.empty()) return nullptr;
    const std::lock_guard lock(compiling);
    std::unique_ptr<Shared>& known = looser_models[internal::describe_all(inputs)];
    if (!known)
      known =
          std::make_unique<Shared>(internal::with_loose_inputs(graph, std::move(inputs)), options);
    return known.get();
  }

  MaskedOutputs execute(const Plan& plan, const NamedTensors& inputs, NamedTensors& carried,
                        const NamedTensors* buffers) {
    std::vector<const void*> externals;
    externals.reserve(plan.inputs.size() + plan.outputs.size());
    for (const Plan::External& input : plan.inputs) {
      // An only input may have come without its name.
      const Tensor& tensor = input.role == Role::Carry ? carried.at(input.name)
                             : inputs.size() == 1      ? inputs.begin()->tensor
                                                       : inputs.at(input.name);
      externals.push_back(tensor.data());
    }
    MaskedOutputs results;
    NamedTensors next;
    for (const Plan::External& output : plan.outputs) {
      Tensor tensor = buffers != nullptr && output.role == Role::Data
                          ? checked_buffer(*buffers, output, inputs)
                          : Tensor::uninitialized(output.dtype, output.shape);
      externals.push_back(tensor.data());
      (output.role == Role::Data   ? results.outputs
       : output.role == Role::Mask ? results.masks
                                   : next)
          .set(output.name, std::move(tensor));
    }

    internal::Workspace workspace = borrow_workspace();
    workspace.run(plan, externals);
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
  std::array<std::optional<Function>, 3> folded_functions;
  std::map<std::pair<Piece, SmallSizes>, Function> specialized_functions;
  internal::ConstantCache constants;
  std::map<std::string, std::unique_ptr<Shared>> looser_models;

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

void Model::run_into(const NamedTensors& inputs, NamedTensors& outputs) const {
  if (outputs.size() > graph().outputs().size())
    internal::match_names(internal::names_of(graph().outputs()), outputs, "output");
  NamedTensors carried;
  shared_->run(Piece::Whole, inputs, carried, &outputs);
}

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
