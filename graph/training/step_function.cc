#include "weft/graph/training/step_function.h"

#include <algorithm>
#include <ranges>

#include "weft/core/system/log.h"
#include "weft/graph/compiler/compile.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/graph/compiler/recompute.h"
#include "weft/graph/distributed/share_ports.h"
#include "weft/graph/training/mean_loss.h"
#include "weft/graph/training/update.h"
#include "weft/graph/vertices/layers.h"
#include "weft/ops/ir/differentiate.h"
#include "weft/ops/select.h"

namespace weft::internal {
namespace {

// Two f32 scalars that are outputs until the step is complete: the sum of the losses, and the
// weight of this batch among accumulated ones. With its number after them, the same for each loss.
const std::string kLossOutput = "loss";
const std::string kCountOutput = "count";
const std::string kPartsOutput = "parts";

/// Stops the step at the first of `values` that is not finite, calling it by its subject.
void require_finite(const Values& values, const std::vector<std::string>& subjects) {
  emit_all("require_finite", values, {{"subjects", subjects}});
}

Function lower_guarded(const GraphData& graph, Piece piece) {
  Lowering lowering(graph, {.training = true, .piece = piece});
  for (const GraphNode& node : graph.nodes) {
    for (const NamedType& output : lowering.add(node).outputs) {
      if (output.type.dtype == DType::F32)
        require_finite({lowering.value(output.name)}, {node.name});
    }
  }
  return with_small_weights(close_gradients(lowering.builder().finish()), graph);
}

Function without_totals(Function function) {
  std::erase_if(function.outputs, [](const Port& port) {
    return port.role == Role::Data && port.name != kPartsOutput;
  });
  return function;
}

Function bind_data(Function function, const GraphData& graph, const StepData& data) {
  return bind(with_findings(std::move(function), graph, data.found),
              [&](const Port& port, const TensorType& type) -> InputBinding {
                if (port.role == Role::Data)
                  return bind_input(port.name, data.inputs, graph.deciding_inputs);
                if (port.role == Role::Found)
                  return bind_input(port.name, data.found.tensors, data.found.deciding);
                return port.role == Role::Carry ? TensorType::of(data.carried.at(port.name)) : type;
              });
}

int64_t count_rows(const StepData& data) {
  const bool has_rows = !data.inputs.empty() && data.inputs.begin()->tensor.rank() > 0;
  return has_rows ? data.inputs.begin()->tensor.shape()[0] : 1;
}

/// Replaces the graph's outputs by those of the losses.
Function with_losses(Function forward, const std::vector<WeightedLoss>& losses,
                     const StepData& data, StepKind kind) {
  const NamedTensors& labels = data.labels;
  const int64_t rows = count_rows(data);
  FunctionBuilder builder(std::move(forward));
  std::optional<Mean> total;
  // The losses, the accuracies and the errors.
  Values parts[3];
  const auto add_part = [&](size_t list, const Mean& part) {
    parts[list].insert(parts[list].end(), {unsqueeze(part.mean, 0), unsqueeze(part.count, 0)});
  };
  const auto find = [&](const std::string& name) {
    return builder.find_output(Role::Data, name)->with_mask(builder.find_output(Role::Mask, name));
  };
  std::vector<Port> terms;
  for (const WeightedLoss& term : losses) {
    builder.set_origin(join_text("the loss of '", term.output, '\''));
    const Value output = find(term.output);
    Values operands = {output};
    std::ranges::transform(term.against, std::back_inserter(operands), find);
    if (!term.labels.empty())
      operands.push_back(
          builder.input(Role::Label, term.labels, TensorType::of(labels.at(term.labels))));
    auto [loss, accuracy, error] =
        with_context([&] { return builder.origin(); }, [&] { return mean_loss(term, operands); });
    // A scalar vertex has taken its own mean, and stands for all the rows.
    if (output.rank() == 0) loss.count = scalar_like(loss.mean, static_cast<double>(rows));
    if (term.weight != 1) loss.mean = loss.mean * term.weight;
    if (kind == StepKind::Count) loss.mean = scalar_like(loss.mean, 0);
    add_part(0, loss);
    add_part(1, accuracy);
    add_part(2, error);
    if (kind == StepKind::Share) {
      loss.mean =
          loss.mean *
          builder.input(Role::Setting, term_share_setting(&term - losses.data()), {DType::F32});
    }
    terms.push_back({Role::Data, join_text(kLossOutput, &term - losses.data()), loss.mean.id()});
    terms.push_back({Role::Data, join_text(kCountOutput, &term - losses.data()), loss.count.id()});
    // Different losses count different things, so together they count rows.
    const auto all_rows = static_cast<double>(output.rank() == 0 ? rows : output.fixed_size(0));
    total = total ? Mean{total->mean + loss.mean, scalar_like(loss.mean, all_rows)} : loss;
  }
  for (size_t list = 1; kind == StepKind::Evaluate && list < std::size(parts); ++list)
    parts[0].insert(parts[0].end(), parts[list].begin(), parts[list].end());
  const Value all_parts = concatenate(parts[0], 0);
  Function function = builder.finish();
  std::erase_if(function.outputs, [](const Port& port) {
    return port.role == Role::Data || port.role == Role::Mask;
  });
  function.outputs.push_back({Role::Data, kLossOutput, total->mean.id()});
  function.outputs.push_back({Role::Data, kCountOutput, total->count.id()});
  function.outputs.insert(function.outputs.end(), terms.begin(), terms.end());
  function.outputs.push_back({Role::Data, kPartsOutput, all_parts.id()});
  return function;
}

Values parameter_values(FunctionBuilder& builder, const GraphData& graph,
                        const std::vector<std::string>& names) {
  Values values;
  for (const std::string& name : names) {
    values.push_back(builder.input(Role::Parameter, name, graph.weights.at(name).type()));
  }
  return values;
}

/// With `everything`, also the inputs. With that or `fills`, zeros for what the loss does not
/// depend on.
std::vector<TrainedParameter> differentiate_sources(FunctionBuilder& builder,
                                                    const GraphData& graph, bool everything,
                                                    bool fills) {
  std::vector<std::string> names = trained_parameters(graph);
  Values sources = parameter_values(builder, graph, names);
  for (const NamedType& input : graph.inputs) {
    const bool is_bound = std::ranges::count(graph.deciding_inputs, input.name) > 0;
    if (!everything || is_bound || !is_floating(input.type.dtype)) continue;
    names.push_back(input_gradient_port(input.name));
    sources.push_back(builder.input(Role::Data, input.name, input.type));
  }
  const Gradients gradients = differentiate(*builder.find_output(Role::Data, kLossOutput), sources);
  // As in PyTorch, a parameter that no loss depends on is not updated, so it does not decay either.
  std::vector<TrainedParameter> parameters;
  for (size_t i = 0; i < names.size(); ++i) {
    if (gradients[i] || everything || fills)
      parameters.push_back(
          {names[i], sources[i], gradients[i] ? *gradients[i] : zeros_like(sources[i])});
  }
  return parameters;
}

/// Gives the parameters the share of each loss, at the cost of a backward pass for each.
std::vector<TrainedParameter> differentiate_apart(FunctionBuilder& builder, const GraphData& graph,
                                                  size_t losses) {
  const std::vector<std::string> names = trained_parameters(graph);
  const Values sources = parameter_values(builder, graph, names);
  std::vector<Gradients> by_loss;
  by_loss.reserve(losses);
  for (size_t loss = 0; loss < losses; ++loss)
    by_loss.push_back(
        differentiate(*builder.find_output(Role::Data, join_text(kLossOutput, loss)), sources));
  std::vector<TrainedParameter> parameters;
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::none_of(by_loss, [&](const Gradients& each) { return each[i].has_value(); }))
      continue;
    const Value zeros = zeros_like(sources[i]);
    TrainedParameter& parameter =
        parameters.emplace_back(TrainedParameter{names[i], sources[i], zeros});
    for (const Gradients& each : by_loss)
      parameter.gradient += parameter.shares.emplace_back(each[i].value_or(zeros));
  }
  return parameters;
}

void guard_step(FunctionBuilder& builder, const std::vector<TrainedParameter>& parameters) {
  Values values = {*builder.find_output(Role::Data, kLossOutput)};
  std::vector<std::string> subjects = {"the loss"};
  for (const Port& port : builder.function().outputs) {
    if (port.role != Role::State) continue;
    values.push_back(builder.value(port.value));
    subjects.push_back(join_text("the next '", port.name, '\''));
  }
  // Last first, the way a bad gradient spreads.
  for (const TrainedParameter& parameter : parameters | std::views::reverse) {
    values.push_back(parameter.gradient);
    subjects.push_back(join_text("the gradient of '", parameter.name, '\''));
  }
  builder.set_origin("");
  require_finite(values, subjects);
}

/// The number of terms behind each of a parameter's gradients.
Values term_counts(FunctionBuilder& builder, const TrainerOptions& options) {
  const size_t losses = separate_losses(options);
  Values counts;
  for (size_t loss = 0; loss < losses; ++loss)
    counts.push_back(*builder.find_output(
        Role::Data, losses == 1 ? kCountOutput : join_text(kCountOutput, loss)));
  return counts;
}

void guard_and_store(FunctionBuilder& builder, std::vector<TrainedParameter> parameters,
                     const Values& counts, const TrainerOptions& options, StepKind kind,
                     CommonParts& common) {
  std::vector<std::pair<std::string, int64_t>> key;
  key.reserve(parameters.size());
  for (TrainedParameter& parameter : parameters) {
    parameter.is_table = common.tables.contains(parameter.name);
    builder.set_origin(join_text("the gradient of '", parameter.name, '\''));
    if (const auto found = common.sparse_tables.contains(parameter.name)
                               ? gradient_by_rows(parameter.gradient)
                               : std::nullopt) {
      parameter.gradient = found->gradient;
      parameter.rows = found->rows;
    }
    key.emplace_back(parameter.name, parameter.rows ? parameter.gradient.fixed_size(0) : 0);
  }
  guard_step(builder, parameters);
  if (kind == StepKind::Accumulate) append_accumulation(parameters, counts);
  if (kind != StepKind::Update) return;
  if (!common.updates.contains(key))
    common.updates[key] =
        simplify(outline_update(parameters, counts.size(), options), options.compile);
  splice_update(common.updates[key], parameters, counts);
}

void output_parts(FunctionBuilder& builder, const std::vector<TrainedParameter>& parameters,
                  const Values& counts) {
  output_state_changes(builder);
  builder.output(Role::Gradient, kLossPart, *builder.find_output(Role::Data, kLossOutput));
  for (size_t loss = 0; loss < counts.size(); ++loss) {
    builder.output(Role::Gradient, count_part(loss), counts[loss]);
    for (const TrainedParameter& parameter : parameters)
      builder.output(Role::Gradient, weight_part(parameter.name, loss), parameter.share(loss));
  }
}

}  // namespace

void require_trainable(const GraphData& graph, Function forward) {
  FunctionBuilder builder(pass_through_rounding(std::move(forward)));
  require_discoverable(builder.function());
  Values outputs;
  for (const NamedType& output : graph.outputs)
    outputs.push_back(*builder.find_output(Role::Data, output.name));
  const std::vector<std::string> names = trained_parameters(graph);
  const std::vector<bool> reached =
      require_gradients(outputs, parameter_values(builder, graph, names));
  if (const auto first = std::ranges::find(reached, false); first != reached.end()) {
    log_message(LogLevel::Warning, "no gradient reaches ", std::ranges::count(reached, false),
                " of the ", names.size(), " parameters, such as '", names[first - reached.begin()],
                "', so they will not train");
  }
}

Function make_step_function(const GraphData& graph, const TrainerOptions& options, StepKind kind,
                            const StepData& data, CommonParts& common) {
  if (kind == StepKind::Diagnose) {
    Function function = bind_data(lower_guarded(graph, data.piece), graph, data);
    function.outputs.clear();
    return function;
  }
  const LoweringMode mode = mode_of(kind, data);
  const std::pair key(mode.training, mode.piece);
  if (!common.forward.contains(key)) {
    common.forward[key] = pass_through_rounding(with_small_weights(lower(graph, mode), graph));
    dump(options.compile, "lower", common.forward[key]);
    // Folded once, the weights that are quantised from constants are also packed once.
    CompileOptions folding = options.compile;
    folding.remove_identities = false;
    if (has_quantization(common.forward[key]) && !graph.waits_for_data)
      common.forward[key] = simplify(std::move(common.forward[key]), folding);
  }
  if (kind == StepKind::InferenceGradients) kind = StepKind::Gradients;
  Function function =
      with_losses(bind_data(common.forward[key], graph, data), options.losses, data, kind);
  if (kind == StepKind::Count || kind == StepKind::Share || kind == StepKind::Evaluate)
    function = draw_for_share(std::move(function), count_rows(data));
  if (kind == StepKind::Count) {
    std::erase_if(function.outputs, [](const Port& port) { return port.role != Role::Data; });
    return without_totals(std::move(function));
  }
  if (options.compile.recognize) {
    function =
        recognize(simplify(std::move(function), options.compile), kind != StepKind::Evaluate);
    dump(options.compile, "recognize", function);
  }
  if (kind == StepKind::Evaluate) return without_totals(std::move(function));
  function = keep_recurrences_whole(std::move(function), options.compile);
  if (kind == StepKind::Gradients) {
    std::erase_if(function.outputs, [](const Port& port) { return port.role == Role::State; });
  }

  FunctionBuilder builder(simplify(
      decompose(std::move(function), [](const Op& op) { return !op.gradient; }), options.compile));
  const auto first_backward = static_cast<ValueId>(builder.function().values.size());
  const std::vector<TrainedParameter> parameters =
      kind != StepKind::Gradients && separate_losses(options) > 1
          ? differentiate_apart(builder, graph, options.losses.size())
          : differentiate_sources(builder, graph, kind == StepKind::Gradients,
                                  // Another of the batches may have taken another branch.
                                  graph.waits_for_data && options.accumulate > 1);
  if (kind == StepKind::Gradients) {
    for (const TrainedParameter& parameter : parameters)
      builder.output(Role::Gradient, parameter.name, parameter.gradient);
  } else if (kind == StepKind::Share) {
    output_parts(builder, parameters, term_counts(builder, options));
  } else {
    guard_and_store(builder, parameters, term_counts(builder, options), options, kind, common);
  }
  dump(options.compile, "differentiate", builder.function());
  function = without_totals(builder.finish());
  if (kind == StepKind::Share) {
    std::erase_if(function.outputs, [](const Port& port) { return port.role == Role::State; });
  }
  if (options.compile.fuse_epilogues && prefers_own(options.compile.kernels))
    function = fuse_norm_gates(std::move(function));
  if (options.compile.recompute) {
    function = recompute(std::move(function), first_backward);
    dump(options.compile, "recompute", function);
  }
  return function;
}

Function make_update_function(const GraphData& graph, const TrainerOptions& options, StepKind kind,
                              const std::vector<NamedType>& parts) {
  FunctionBuilder builder;
  for (const NamedType& part : parts) builder.input(Role::Gradient, part.name, part.type);
  builder.output(Role::Data, kLossOutput, *builder.find_input(Role::Gradient, kLossPart));
  Values counts;
  for (size_t loss = 0; loss < separate_losses(options); ++loss)
    counts.push_back(*builder.find_input(Role::Gradient, count_part(loss)));
  for (const auto& [name, weight] : graph.weights) {
    const std::optional<Value> change = builder.find_input(Role::Gradient, weight_part(name));
    if (change && !weight.is_parameter)
      builder.output(Role::State, name, builder.input(Role::State, name, change->type()) + *change);
  }
  std::vector<TrainedParameter> parameters;
  for (const std::string& name : trained_parameters(graph)) {
    const std::optional<Value> first = builder.find_input(Role::Gradient, weight_part(name));
    if (!first) continue;
    TrainedParameter parameter = {
        name, builder.input(Role::Parameter, name, first->type()), *first, {*first}};
    for (size_t loss = 1; loss < counts.size(); ++loss)
      parameter.gradient += parameter.shares.emplace_back(
          *builder.find_input(Role::Gradient, weight_part(name, loss)));
    parameters.push_back(parameter);
  }
  CommonParts common = {.tables = find_tables(lower(graph, {.training = true}))};
  guard_and_store(builder, parameters, counts, options, kind, common);
  return without_totals(builder.finish());
}

}  // namespace weft::internal
