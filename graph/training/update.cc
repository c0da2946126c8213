#include "weft/graph/training/update.h"

#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/names.h"
#include "weft/graph/settings.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

const std::string kAccumulatedCount = "/accumulated";

struct Declared {
  /// The first value of each State.
  std::map<std::string, double> initial;
  std::set<std::string> sparse_tables;
};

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
                  Declared& declared)
      : parameter_(parameter),
        builder_(parameter.weight.builder()),
        group_(group_of(parameter.name, options)),
        updater_(group_.updater.value_or(options.updater)),
        average_decay_(options.average_decay),
        declared_(declared) {}

  void emit() {
    builder_.set_origin(join_text("the update of '", parameter_.name, '\''));
    const Value weight = in_hand(parameter_.weight);
    const Value next =
        with_context([&] { return updater_.type(); },
                     [&] { return updater_.update(*this, weight, parameter_.gradient); });
    if (skips_rows_ && parameter_.is_table) {
      used_rows_ = max(abs(parameter_.gradient), 1, true) > 0;
      declared_.sparse_tables.insert(parameter_.name);
    }
    for (const auto& [name, value] : next_states_) store(Role::State, name, value);
    if (next.id() != weight.id()) store(Role::Parameter, parameter_.name, next);
    if (average_decay_) update_average(*average_decay_);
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
    return in_hand(declare(name, parameter_.weight.type(), initial));
  }
  Value scalar_state(std::string_view name, double initial) override {
    return declare(name, {}, initial);
  }
  Value update(std::string_view name, Value next) override {
    next_states_.insert_or_assign(full_name(name), next);
    return next;
  }
  void skip_unused_rows() override { skips_rows_ = true; }

 private:
  /// It holds the updater's type, so that one updater's checkpoint cannot pass for another's.
  std::string full_name(std::string_view name) const {
    return join_text(parameter_.name, '/', updater_.type(), '/', name);
  }

  Value declare(std::string_view name, const TensorType& type, double initial) {
    declared_.initial.emplace(full_name(name), initial);
    return builder_.input(Role::State, full_name(name), type);
  }

  /// The part of a weight or a state that the updater works on.
  Value in_hand(Value whole) const {
    return parameter_.rows && whole.rank() > 0 ? take(whole, parameter_.rows->positions, 0) : whole;
  }

  void store(Role role, const std::string& name, Value next) {
    const std::optional<Value> whole = builder_.find_input(role, name);
    if (!whole || in_hand(*whole).type() != next.type()) {
      throw InvalidArgument("'", name, "' was not declared as ", next.type());
    }
    if (used_rows_ && next.rank() > 0) next = where(*used_rows_, next, in_hand(*whole));
    if (parameter_.rows && next.rank() > 0)
      next = internal::emit("scatter_set", {*whole, parameter_.rows->positions, next});
    builder_.output(role, name, next);
  }

  /// As in PyTorch, it starts from the weights after the first update.
  void update_average(double decay) {
    require_below_one("average_decay", decay);
    const std::string name = average_state(parameter_.name);
    const Value next =
        builder_.find_output(Role::Parameter, parameter_.name).value_or(parameter_.weight);
    const Value kept = where(step() > 1, decay, 0);
    builder_.output(Role::State, name,
                    next + (builder_.input(Role::State, name, next.type()) - next) * kept);
  }

  const TrainedParameter& parameter_;
  FunctionBuilder& builder_;
  ParameterGroup group_;
  Updater updater_;
  std::optional<double> average_decay_;
  Declared& declared_;
  std::map<std::string, Value> next_states_;
  bool skips_rows_ = false;
  /// bool[rows, 1], if the others are to stay as they are.
  std::optional<Value> used_rows_;
};

/// The state `name` plus `addition`. The state becomes that sum if `keep`, else zero.
Value accumulate(const std::string& name, Value addition, bool keep) {
  FunctionBuilder& builder = addition.builder();
  const Value total = builder.input(Role::State, name, addition.type()) + addition;
  builder.output(Role::State, name, keep ? total : zeros_like(total));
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
  for (const TrainedParameter& parameter : parameters) {
    const Value terms = square(parameter.gradient);
    squares += sum(parameter.rows ? terms * parameter.rows->firsts : terms);
  }
  emit_all("require_finite", {squares},
           {{"subjects", std::vector<std::string>{"the squared norm of the gradients"}}});
  const Value scale = minimum(limit / (sqrt(squares) + 1e-6), 1);
  for (TrainedParameter& parameter : parameters) parameter.gradient = parameter.gradient * scale;
}

Declared append_update(std::vector<TrainedParameter> parameters, const Values& counts,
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

  Declared declared;
  for (const TrainedParameter& parameter : parameters)
    ParameterUpdate(parameter, options, declared).emit();
  return declared;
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
    if (auto& rows = parameter.rows)
      rows = {stand_in(rows->positions.type()), stand_in(rows->firsts.type())};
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
    if (const auto& rows = parameter.rows)
      arguments.insert(arguments.end(), {rows->positions, rows->firsts});
  }
  for (const Port& port : std::span(update.inputs).subspan(arguments.size()))
    arguments.push_back(builder.input(port.role, port.name, update.type(port.value)));
  const Values next = splice(builder, update, arguments);
  for (size_t i = 0; const Port& port : update.outputs)
    builder.output(port.role, port.name, next[i++]);
}

UpdateStart start_update(const GraphData& graph, const TrainerOptions& options,
                         const std::set<std::string>& tables) {
  FunctionBuilder builder;
  std::vector<TrainedParameter> parameters;
  for (const std::string& name : trained_parameters(graph)) {
    const TensorType type = graph.weights.at(name).type();
    parameters.push_back({name,
                          builder.input(Role::Parameter, name, type),
                          builder.input(Role::Gradient, name, type),
                          {},
                          tables.contains(name)});
  }
  const size_t losses = separate_losses(options);
  Declared declared =
      append_update(parameters, Values(losses, builder.input(Role::Data, "count", {})), options);
  UpdateStart start;
  for (const TrainedParameter& parameter : parameters) {
    const std::string& name = parameter.name;
    if (options.average_decay)
      start.states.emplace(average_state(name), graph.weights.at(name).floats().clone());
    const ParameterGroup group = group_of(name, options);
    const bool is_dense = options.accumulate > 1 || group.l1.value_or(options.l1) > 0 ||
                          group.l2.value_or(options.l2) > 0;
    if (!is_dense && declared.sparse_tables.contains(name)) start.sparse_tables.insert(name);
  }
  for (const Port& port : builder.function().inputs) {
    if (port.role != Role::State || start.states.contains(port.name)) continue;
    start.states.emplace(port.name,
                         Tensor::full(DType::F32, builder.function().type(port.value).shape(),
                                      declared.initial[port.name]));
  }
  return start;
}

}  // namespace weft::internal
