#include "weft/graph/training/update.h"

#include <algorithm>

#include "weft/core/text/wording.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/names.h"
#include "weft/graph/settings.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

const std::string kAccumulatedCount = "/accumulated";

/// The first value of each State that the update has declared.
using InitialStates = std::map<std::string, double>;

/// The first group that matches, else one that changes nothing.
ParameterGroup group_of(const std::string& name, const TrainerOptions& options) {
  for (const ParameterGroup& group : options.groups) {
    if (std::ranges::any_of(group.patterns,
                            [&](const std::string& pattern) { return matches(pattern, name); })) {
      return group;
    }
  }
  return {};
}

class ParameterUpdate final : public UpdateContext {
 public:
  ParameterUpdate(const TrainedParameter& parameter, const TrainerOptions& options,
                  InitialStates& initial)
      : parameter_(parameter),
        builder_(parameter.weight.builder()),
        group_(group_of(parameter.name, options)),
        updater_(group_.updater.value_or(options.updater)),
        initial_(initial) {}

  void emit() {
    builder_.set_origin(join_text("the update of '", parameter_.name, '\''));
    const Value weight = parameter_.weight;
    const Value next =
        with_context([&] { return updater_.type(); },
                     [&] { return updater_.update(*this, weight, parameter_.gradient); });
    if (next.id() != weight.id()) store(Role::Parameter, parameter_.name, next);
  }

  Value rate() override {
    const double base = group_.learning_rate.value_or(updater_.learning_rate());
    require_at_least("learning_rate", base, 0);
    return cast(builder_.input(Role::Setting, kRateSetting, {DType::F64}) * base, DType::F32);
  }
  Value step() override { return builder_.input(Role::Setting, kStepSetting, {DType::F64}); }
  double weight_decay(double updater_decay) const override {
    return group_.weight_decay.value_or(updater_decay);
  }
  Value state(std::string_view name, double initial) override {
    return declare(name, parameter_.weight.type(), initial);
  }
  Value scalar_state(std::string_view name, double initial) override {
    return declare(name, {}, initial);
  }
  Value update(std::string_view name, Value next) override {
    store(Role::State, full_name(name), next);
    return next;
  }

 private:
  /// It holds the updater's type, so that one updater's checkpoint cannot pass for another's.
  std::string full_name(std::string_view name) const {
    return join_text(parameter_.name, '/', updater_.type(), '/', name);
  }

  Value declare(std::string_view name, const TensorType& type, double initial) {
    initial_.emplace(full_name(name), initial);
    return builder_.input(Role::State, full_name(name), type);
  }

  void store(Role role, const std::string& name, Value next) {
    const std::optional<Value> current = builder_.find_input(role, name);
    if (!current || current->type() != next.type()) {
      throw InvalidArgument("'", name, "' was not declared as ", next.type());
    }
    builder_.output(role, name, next);
  }

  const TrainedParameter& parameter_;
  FunctionBuilder& builder_;
  ParameterGroup group_;
  Updater updater_;
  InitialStates& initial_;
};

/// The state `name` plus `addition`. The state becomes that sum if `keep`, else zero.
Value accumulate(const std::string& name, Value addition, bool keep) {
  FunctionBuilder& builder = addition.builder();
  const Value total = builder.input(Role::State, name, addition.type()) + addition;
  builder.output(Role::State, name,
                 keep ? total : broadcast_to(scalar_like(total, 0), sizes_of(total)));
  return total;
}

std::string accumulator(const std::string& parameter, size_t loss) {
  return join_text(parameter, kAccumulatedCount, loss == 0 ? "" : join_text('/', loss));
}

void add_penalties(TrainedParameter& parameter, const TrainerOptions& options) {
  const ParameterGroup group = group_of(parameter.name, options);
  const double l1 = group.l1.value_or(options.l1);
  const double l2 = group.l2.value_or(options.l2);
  require_at_least("l1", l1, 0);
  require_at_least("l2", l2, 0);
  if (l1 > 0) parameter.gradient = parameter.gradient + sign(parameter.weight) * l1;
  if (l2 > 0) parameter.gradient = parameter.gradient + parameter.weight * l2;
}

void clip_by_norm(std::vector<TrainedParameter>& parameters, double limit) {
  require_positive("clip_norm", limit);
  Value squares = scalar_like(parameters[0].gradient, 0);
  for (const TrainedParameter& parameter : parameters)
    squares = squares + sum(square(parameter.gradient));
  emit_all("require_finite", {squares},
           {{"subjects", std::vector<std::string>{"the squared norm of the gradients"}}});
  const Value scale = minimum(limit / (sqrt(squares) + 1e-6), 1);
  for (TrainedParameter& parameter : parameters) parameter.gradient = parameter.gradient * scale;
}

InitialStates append_update(std::vector<TrainedParameter> parameters, const Values& counts,
                            const TrainerOptions& options) {
  counts[0].builder().set_origin("the preparation of gradients");
  Values totals;
  for (size_t loss = 0; options.accumulate > 1 && loss < counts.size(); ++loss)
    totals.push_back(accumulate(accumulator("", loss), counts[loss], false));
  for (TrainedParameter& parameter : parameters) {
    Value& gradient = parameter.gradient;
    for (size_t loss = 0; loss < totals.size(); ++loss) {
      const Value mean = accumulate(accumulator(parameter.name, loss),
                                    parameter.share(loss) * counts[loss], false) /
                         where(totals[loss] > 0, totals[loss], 1);
      gradient = loss == 0 ? mean : gradient + mean;
    }
    add_penalties(parameter, options);
    if (options.clip_value) {
      require_positive("clip_value", *options.clip_value);
      gradient = clip(gradient, -*options.clip_value, *options.clip_value);
    }
  }
  if (options.clip_norm && !parameters.empty()) clip_by_norm(parameters, *options.clip_norm);

  InitialStates initial;
  for (const TrainedParameter& parameter : parameters)
    ParameterUpdate(parameter, options, initial).emit();
  return initial;
}

}  // namespace

bool is_further_accumulator(std::string_view name) {
  return name.find(kAccumulatedCount + '/') != std::string_view::npos;
}

void append_accumulation(const std::vector<TrainedParameter>& parameters, const Values& counts) {
  counts[0].builder().set_origin("the accumulation of gradients");
  for (size_t loss = 0; loss < counts.size(); ++loss) {
    accumulate(accumulator("", loss), counts[loss], true);
    for (const TrainedParameter& parameter : parameters)
      accumulate(accumulator(parameter.name, loss), parameter.share(loss) * counts[loss], true);
  }
}

Function outline_update(std::vector<TrainedParameter> parameters, size_t losses,
                        const TrainerOptions& options) {
  FunctionBuilder builder;
  size_t given = 0;
  const auto stand_in = [&](const TensorType& type) {
    return builder.input(Role::Gradient, join_text(given++), type);
  };
  Values counts;
  while (counts.size() < losses) counts.push_back(stand_in({DType::F32}));
  for (TrainedParameter& parameter : parameters) {
    parameter.gradient = stand_in(parameter.gradient.type());
    for (Value& share : parameter.shares) share = stand_in(share.type());
  }
  for (TrainedParameter& parameter : parameters)
    parameter.weight = builder.input(Role::Parameter, parameter.name, parameter.weight.type());
  append_update(std::move(parameters), counts, options);
  return builder.finish();
}

void splice_update(const Function& update, const std::vector<TrainedParameter>& parameters,
                   const Values& counts) {
  FunctionBuilder& builder = counts[0].builder();
  Values arguments = counts;
  for (const TrainedParameter& parameter : parameters) {
    arguments.push_back(parameter.gradient);
    arguments.insert(arguments.end(), parameter.shares.begin(), parameter.shares.end());
  }
  for (const Port& port : std::span(update.inputs).subspan(arguments.size()))
    arguments.push_back(builder.input(port.role, port.name, update.type(port.value)));
  const Values next = splice(builder, update, arguments);
  for (size_t i = 0; const Port& port : update.outputs)
    builder.output(port.role, port.name, next[i++]);
}

std::map<std::string, Tensor> initial_update_state(const GraphData& graph,
                                                   const TrainerOptions& options) {
  std::vector<std::string> names;
  for (const auto& [name, weight] : graph.weights) {
    if (weight.is_parameter) names.push_back(name);
  }
  for (const ParameterGroup& group : options.groups) {
    for (const std::string& pattern : group.patterns) {
      if (std::ranges::none_of(names,
                               [&](const std::string& name) { return matches(pattern, name); })) {
        throw InvalidArgument("'", pattern, "' matches none of the parameters ",
                              text::quoted_list(names));
      }
    }
  }

  FunctionBuilder builder;
  std::vector<TrainedParameter> parameters;
  for (const std::string& name : trained_parameters(graph)) {
    const TensorType type = graph.weights.at(name).type();
    parameters.push_back({name, builder.input(Role::Parameter, name, type),
                          builder.input(Role::Gradient, name, type)});
  }
  const size_t losses = separate_losses(options);
  InitialStates initial =
      append_update(parameters, Values(losses, builder.input(Role::Data, "count", {})), options);
  std::map<std::string, Tensor> states;
  for (const Port& port : builder.function().inputs) {
    if (port.role != Role::State) continue;
    states.emplace(port.name, Tensor::full(DType::F32, builder.function().type(port.value).shape(),
                                           initial[port.name]));
  }
  return states;
}

}  // namespace weft::internal
