#include "weft/graph/runtime/model_core.h"

#include <algorithm>

#include "weft/core/random.h"
#include "weft/core/system/thread_scope.h"
#include "weft/core/system/threads.h"
#include "weft/core/text/wording.h"
#include "weft/graph/compiler/compile.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/loose_inputs.h"
#include "weft/graph/names.h"
#include "weft/graph/runtime/growing.h"
#include "weft/graph/runtime/inputs.h"
#include "weft/graph/runtime/profile.h"
#include "weft/graph/wiring.h"

namespace weft::internal {
namespace {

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

/// The entry of that key, which the first to ask makes. Those who ask for another that is there do
/// not wait for that.
template <typename Map, typename Make>
auto& find_or_make(Map& map, const typename Map::key_type& key, std::mutex& reading,
                   std::mutex& making, const Make& make) {
  const auto find = [&] {
    const std::lock_guard lock(reading);
    const auto found = map.find(key);
    return found == map.end() ? nullptr : &found->second;
  };
  if (auto* const known = find()) return *known;
  const std::lock_guard making_lock(making);
  if (auto* const known = find()) return *known;
  auto made = make();
  const std::lock_guard lock(reading);
  return map.emplace(key, std::move(made)).first->second;
}

struct Results {
  void add(Role role, const std::string& name, Tensor tensor) {
    (role == Role::Data   ? shown.outputs
     : role == Role::Mask ? shown.masks
                          : carried)
        .set(name, std::move(tensor));
  }

  Model::MaskedOutputs hand_over(const CallSettings& settings) {
    if (settings.carried != nullptr) *settings.carried = std::move(carried);
    return std::move(shown);
  }

  Model::MaskedOutputs shown;
  NamedTensors carried;
};

}  // namespace

Tensor only_output(const NamedTensors& outputs) {
  if (outputs.size() != 1) {
    throw InvalidArgument("the graph has the outputs ", text::quoted_list(outputs.names()),
                          "; give the input by its name to get them all");
  }
  return outputs.begin()->tensor;
}

ModelCore::ModelCore(ComputationGraph graph, const ModelOptions& options, WeightUse use)
    : graph_(std::move(graph)),
      options_(options),
      use_(use),
      planner_(options.compile, options.max_plans, options.max_plan_bytes) {
  if (options.threads < 0) throw InvalidArgument("threads cannot be ", options.threads);
  if (options.threads == 0) options_.threads = num_threads();
}

const Function& ModelCore::folded(Piece piece) {
  return find_or_make(folded_, piece, mutex_, preparing_, [&] {
    const ThreadScope threads(options_.threads);
    Function function =
        fold_weights(graph_.data(), piece, use_, options_.compile, planner_.constants());
    planner_.constants().keep(function);
    return function;
  });
}

const ModelCore::Specialized& ModelCore::specialized(const NamedTensors& inputs,
                                                     const CallSettings& settings) {
  const Function& general = folded(settings.piece);
  const std::vector<std::string>& deciding = graph_.data().deciding_inputs;
  const std::pair key(settings.piece,
                      find_variant(general, deciding, arguments_of(general, inputs, settings)));
  return find_or_make(specialized_, key, mutex_, preparing_, [&] {
    Specialized made{
        specialize(general, deciding, key.second, options_.compile, planner_.constants())};
    planner_.constants().keep(made.function);
    if (!Timeline(made.function, deciding).is_one_stage()) {
      made.program = std::make_unique<Program>(made.function, deciding, &options_.compile);
    } else if (std::optional<Function> fused =
                   fuse_for_all_lengths(made.function, options_.compile)) {
      made = {std::move(*fused), true};
    }
    return made;
  });
}

ModelCore* ModelCore::looser_for(const NamedTensors& given) {
  const std::vector<NamedType> inputs = loose_inputs(graph_, given);
  if (inputs.empty()) return nullptr;
  const auto make = [&] {
    return std::make_unique<ModelCore>(with_loose_inputs(graph_, inputs), options_, use_);
  };
  return find_or_make(looser_, describe_all(inputs), mutex_, preparing_, make).get();
}

std::vector<Tensor> ModelCore::arguments_of(const Function& function, const NamedTensors& inputs,
                                            const CallSettings& settings) const {
  std::vector<Tensor> arguments;
  arguments.reserve(function.inputs.size());
  for (const Port& port : function.inputs) {
    arguments.push_back(port.role == Role::Random  ? Tensor::scalar(uint64_t{0})
                        : port.role == Role::Carry ? settings.carried->at(port.name)
                        : is_weight(port.role) ? graph_.data().weights.at(port.name).tensor.get()
                                               : inputs.at(port.name));
  }
  return arguments;
}

uint64_t ModelCore::next_random_key(const CallSettings& settings) {
  return settings.random_key ? *settings.random_key : Random(options_.seed).fork(draws_++).key();
}

PlanCache::Key ModelCore::key_of(const NamedTensors& inputs, const CallSettings& settings) const {
  PlanCache::Key key;
  key.reserve(2 + inputs.size() * (2 + kMaxRank));
  key.insert(key.end(), {static_cast<int64_t>(settings.piece), active_threads()});
  PlanCache::extend(key, inputs);
  if (settings.carried != nullptr) PlanCache::extend(key, *settings.carried);
  PlanCache::extend(key, inputs, graph_.data().deciding_inputs);
  return key;
}

std::shared_ptr<const Plan> ModelCore::plan(const Specialized& prepared, const NamedTensors& inputs,
                                            const CallSettings& settings) {
  const auto binding = [&](const Port& port, const TensorType& type) -> InputBinding {
    if (port.role == Role::Random || is_weight(port.role)) return type;
    return bind_input(port.name, port.role == Role::Carry ? *settings.carried : inputs,
                      graph_.data().deciding_inputs);
  };
  const auto bound = [&] {
    return (prepared.is_fused ? bind_and_fold : bind)(prepared.function, binding);
  };
  return planner_.provide(key_of(inputs, settings), bound, !prepared.is_fused);
}

Model::MaskedOutputs ModelCore::run(const NamedTensors& given, const CallSettings& settings) {
  const ThreadScope threads(options_.threads);
  // Shapes that have a plan have been checked before.
  if (graph_.data().deciding_inputs.empty() && is_ready(graph_.inputs(), given)) {
    if (const auto known = planner_.find(key_of(given, settings)))
      return run_plan(*known, given, settings);
  }
  if (ModelCore* const looser = looser_for(given)) return looser->run(given, settings);
  NamedTensors inputs = conform_views(graph_.inputs(), given);
  const Specialized& prepared = specialized(inputs, settings);
  if (prepared.program) return run_program(prepared, inputs, settings);
  inputs = made_contiguous(std::move(inputs));
  return run_plan(*plan(prepared, inputs, settings), inputs, settings);
}

PlanSummary ModelCore::explain(const NamedTensors& given) {
  const ThreadScope threads(options_.threads);
  const NamedTensors inputs = conform_inputs(graph_.inputs(), given);
  const Specialized& prepared = specialized(inputs, {});
  if (!prepared.program) return summarize(*plan(prepared, inputs, {}));
  const Profile profile;
  run(inputs, {});
  return profile.summary;
}

Model::MaskedOutputs ModelCore::run_plan(const Plan& plan, const NamedTensors& inputs,
                                         const CallSettings& settings) {
  CancelScope::check();
  if (settings.carried != nullptr) *settings.carried = made_contiguous(*settings.carried);
  std::vector<const void*> externals;
  externals.reserve(plan.inputs.size() + plan.outputs.size());
  uint64_t random_key = 0;
  for (const Plan::External& input : plan.inputs) {
    if (input.role == Role::Random) {
      externals.push_back(&(random_key = next_random_key(settings)));
      continue;
    }
    if (is_weight(input.role)) {
      externals.push_back(graph_.data().weights.at(input.name).tensor.get().data());
      continue;
    }
    // An only input may have come without its name.
    const Tensor& tensor = input.role == Role::Carry ? settings.carried->at(input.name)
                           : inputs.size() == 1      ? inputs.begin()->tensor
                                                     : inputs.at(input.name);
    externals.push_back(tensor.data());
  }
  Results results;
  for (const Plan::External& output : plan.outputs) {
    Tensor tensor = settings.buffers != nullptr && output.role == Role::Data
                        ? checked_buffer(*settings.buffers, output, inputs)
                        : Tensor::uninitialized(output.dtype, output.shape);
    externals.push_back(tensor.data());
    results.add(output.role, output.name, std::move(tensor));
  }
  Workspace workspace = planner_.borrow_workspace();
  workspace.run(plan, externals);
  planner_.give_back(std::move(workspace));
  return results.hand_over(settings);
}

Model::MaskedOutputs ModelCore::run_program(const Specialized& prepared, const NamedTensors& inputs,
                                            const CallSettings& settings) {
  std::vector<Tensor> arguments = arguments_of(prepared.function, inputs, settings);
  for (size_t i = 0; const Port& port : prepared.function.inputs) {
    if (port.role == Role::Random) arguments[i] = Tensor::scalar(next_random_key(settings));
    ++i;
  }
  Workspace workspace = planner_.borrow_workspace();
  Execution execution{planner_, workspace, settings.keeps_room};
  std::vector<Tensor> outputs = prepared.program->run(std::move(arguments), execution);
  planner_.give_back(std::move(workspace));
  Results results;
  for (size_t i = 0; const Port& port : prepared.function.outputs) {
    Tensor& tensor = outputs[i++];
    if (settings.buffers != nullptr && port.role == Role::Data) {
      checked_buffer(*settings.buffers, {port.role, port.name, tensor.dtype(), tensor.shape()},
                     inputs)
          .copy_from(tensor);
    } else if (!has_room(tensor) && (tensor.owner().use_count() != 1 || !tensor.is_contiguous())) {
      tensor = tensor.clone();  // It is also an input, a constant or another output.
    }
    results.add(port.role, port.name, std::move(tensor));
  }
  return results.hand_over(settings);
}

}  // namespace weft::internal
