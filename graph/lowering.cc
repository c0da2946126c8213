#include "weft/graph/lowering.h"

#include <algorithm>

#include "weft/graph/adapters.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/steps.h"
#include "weft/graph/vertices/expression.h"
#include "weft/graph/vertices/layers.h"
#include "weft/graph/vertices/op_vertex.h"
#include "weft/graph/vertices/registry.h"

namespace weft::internal {

namespace {

Value with_zero_padding(Value x) { return x.mask() ? fill_masked(x).with_mask(x.mask()) : x; }

bool have_several_masks(const Values& inputs) {
  std::set<ValueId> masks;
  for (const Value input : inputs) {
    if (input.mask()) masks.insert(input.mask()->id());
  }
  return masks.size() > 1;
}

}  // namespace

std::string describe(const GraphNode& node) {
  return join_text("vertex '", node.name, "' (", node.vertex.type(), ')');
}

Lowering::Lowering(const GraphData& graph, LoweringMode mode)
    : shared_(graph.shared), weights_(graph.weights), adapters_(graph.adapters), mode_(mode) {
  if (!adapters_.empty()) builder_.set_interceptor(std::bind_front(&Lowering::adapt, this));
  for (const GraphNode& node : graph.nodes) {
    for (const std::string& name : node.weights) {
      const auto weight = graph.weights.find(name);
      const bool is_state = weight != graph.weights.end() && !weight->second.is_parameter;
      if (is_state && (node.frozen || node.statistics_held)) held_states_.insert(name);
    }
  }
  for (const NamedType& input : graph.inputs) {
    if (mode.piece != Piece::Whole && has_steps(input.type)) {
      const TensorType& first = timed_.empty() ? input.type : value(*timed_.begin()).type();
      if (first[1] != input.type[1]) {
        throw InvalidArgument(
            "sequences can be run in pieces only on one time axis, but the inputs have '", first[1],
            "' and '", input.type[1], "'");
      }
      timed_.insert(input.name);
    }
    define(input.name,
           with_context([&] { return join_text("input '", input.name, '\''); },
                        [&] { return builder_.input(Role::Data, input.name, input.type); }));
  }
}

Value Lowering::value(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end())
    throw InvalidArgument("there is no input or vertex output '", name, "'");
  return found->second;
}

void Lowering::output(const std::string& name, const std::string& port) {
  const Value found = value(name);
  builder_.output(Role::Data, port, found);
  if (found.mask()) builder_.output(Role::Mask, port, *found.mask());
}

GraphNode Lowering::add(GraphNode node) {
  node_ = &node;
  draws_ = products_ = 0;
  // A shared state stays as it is if any vertex that uses it says so.
  node.statistics_held |= std::ranges::any_of(
      node.weights, [&](const std::string& name) { return held_states_.contains(name); });
  node.outputs.clear();
  node.weights.clear();
  builder_.set_origin(describe(node));
  Values inputs;
  const auto place = [&] {
    std::string text = describe(node);
    for (size_t i = 0; i < inputs.size(); ++i) {
      text += join_text(i == 0 ? " on '" : ", '", node.inputs[i], "' ", inputs[i].type());
    }
    return text;
  };
  with_context(place, [&] {
    for (const std::string& input : node.inputs) inputs.push_back(value(input));
    if (inputs.empty() && !has_full_names()) throw InvalidArgument("it has no inputs");
    // A formula of the user's may not be finite at padding, and where two masks differ, one input's
    // padding meets the other's steps. Zeros keep both harmless, forwards and backwards.
    const bool is_formula =
        !is_built_in(node.vertex) || node.vertex.as<ExpressionVertex>() != nullptr;
    if (is_formula || have_several_masks(inputs))
      std::ranges::transform(inputs, inputs.begin(), with_zero_padding);
    const VertexResults results = node.vertex.build(*this, inputs);
    if (results.empty()) throw InvalidArgument("it has no results");
    for (const auto& [result, value] : results) {
      const std::string name = node.outputs.empty() ? node.name
                               : has_full_names()   ? result
                                                    : join_text(node.name, ':', result);
      const Value masked = detail::inherit_masks(value, inputs);
      if (!values_.emplace(name, is_formula ? with_zero_padding(masked) : masked).second) {
        throw InvalidArgument("the name '", name, "' is used twice");
      }
      node.outputs.push_back({name, like(value.type())});
    }
    if (mode_.piece != Piece::Whole) follow_time(node);
    for (std::string& name : node.exceptions) name = resolve_sharing(name);
  });
  node_ = nullptr;
  return node;
}

void Lowering::follow_time(const GraphNode& node) {
  for (const std::string& input : node.inputs) {
    if (!timed_.contains(input)) continue;
    for (const NamedType& output : node.outputs) {
      // A summary of the steps so far, spread back over them, differs from one of all the steps.
      if (!has_steps(value(input).type()) && has_steps(output.type)) require_whole_sequence();
      timed_.insert(output.name);
    }
  }
}

bool Lowering::training() const {
  return mode_.training && !node_->frozen && !node_->statistics_held;
}

std::string Lowering::full_name(std::string_view name) const {
  return has_full_names() ? std::string(name) : join_text(node_->name, '.', prefix_, name);
}

bool Lowering::has_full_names() const { return as_imported(node_->vertex) != nullptr; }

std::string Lowering::resolve_sharing(std::string name) {
  for (size_t hops = 0; hops <= shared_.size(); ++hops) {
    // The longest match wins: the weight itself, then its vertex, then the blocks around that.
    size_t end = name.size();
    while (end != std::string::npos && !shared_.contains(name.substr(0, end))) {
      end = end == 0 ? std::string::npos : name.rfind('.', end - 1);
    }
    if (end == std::string::npos) return name;
    name.replace(0, end, shared_.at(*used_shares_.insert(name.substr(0, end)).first));
  }
  throw InvalidArgument("the sharing of '", name, "' goes round in a circle");
}

Value Lowering::declare(std::string_view name, const Declaration& declaration) {
  const std::string own = full_name(name);
  const Asker& first = askers_.emplace(own, Asker{node_->name, has_full_names()}).first->second;
  if (first.vertex != node_->name && !(first.by_full_name && has_full_names())) {
    throw InvalidArgument("its weight '", own, "' has the name of one of vertex '", first.vertex,
                          "'");
  }
  return provide(own, declaration);
}

Value Lowering::provide(const std::string& own, const Declaration& declaration) {
  const std::string resolved = resolve_sharing(own);
  Declaration& known = declarations_.emplace(resolved, declaration).first->second;
  if (known.shape != declaration.shape || known.is_parameter != declaration.is_parameter) {
    throw InvalidArgument("it needs '", own, "' of shape ", declaration.shape, ", but the shared '",
                          resolved, "' is ", known.shape);
  }
  if (resolved == own) {
    known.initializer = declaration.initializer;
    known.has_owner = true;
  }
  if (std::ranges::count(node_->weights, resolved) == 0) node_->weights.push_back(resolved);
  const Value value = read_weight(resolved, declaration);
  if (declaration.is_parameter) parameter_values_.emplace(value.id(), resolved);
  return value;
}

Value Lowering::read_weight(const std::string& name, const Declaration& declaration) {
  const Role role = declaration.is_parameter ? Role::Parameter : Role::State;
  // A shared state goes on from where the vertex before left it.
  if (const std::optional<Value> updated = builder_.find_output(role, name)) return *updated;
  const TensorType type = TensorType::of(DType::F32, declaration.shape);
  const auto held = weights_.find(name);
  if (held == weights_.end() || !held->second.steps || held->second.type() != type)
    return builder_.input(role, name, type);
  if (!declaration.is_parameter)
    throw InvalidArgument("the state '", name, "' cannot be quantised");
  const Weight& weight = held->second;
  return weight.is_quantized() ? weight.dequantized(builder_)
                               : weight.rounded(builder_.input(role, name, type));
}

std::optional<Values> Lowering::adapt(const Op& op, std::span<const Value> inputs,
                                      const Attributes& attributes) {
  if (is_adapting_ || node_ == nullptr || !is_linear_layer(op, inputs)) return std::nullopt;
  const std::optional<WeightView> weight = weight_behind(inputs[1], parameter_values_);
  if (products_++ > 0 && !weight) return std::nullopt;
  const auto adapter = adapters_.find(weight ? weight->name : node_->name);
  if (adapter == adapters_.end()) return std::nullopt;
  // An adapter goes with its weights, when its vertex is replaced.
  Values factors;
  for (const std::string& name : {down_weight(adapter->first), up_weight(adapter->first)}) {
    const auto held = weights_.find(resolve_sharing(name));
    if (held == weights_.end()) return std::nullopt;
    factors.push_back(provide(name, {held->second.type().shape()}));
  }
  used_adapters_.insert(adapter->first);
  is_adapting_ = true;
  const Value change = linear(linear(inputs[0], factors[0]) * adapter->second, factors[1]);
  const Value sum = builder_.emit(op, inputs, attributes)[0] + change;
  is_adapting_ = false;
  return Values{sum};
}

Value Lowering::parameter(std::string_view name, const Shape& shape,
                          const Initializer& initializer) {
  return declare(name, {shape, initializer});
}

Value Lowering::state(std::string_view name, const Shape& shape, double initial) {
  return declare(name, {shape, Initializer::constant(initial), false});
}

void Lowering::update(std::string_view name, Value next) {
  if (!training()) throw InvalidArgument("the state '", name, "' can change only in training");
  const std::string resolved = resolve_sharing(full_name(name));
  const std::optional<Value> state = builder_.find_input(Role::State, resolved);
  if (!state) throw InvalidArgument("there is no state '", name, "' to update");
  require_same_dtype(state->type(), next.type());
  builder_.output(Role::State, resolved, expect_sizes(next, sizes_of(*state), name));
}

Value Lowering::random_uniform(const SizeList& sizes) {
  const Value key = builder_.input(Role::Random, "key", {DType::U64});
  return emit("random_uniform", {key, pack_sizes(builder_, sizes)},
              {{"label", full_name(join_text(draws_++))}});
}

Value Lowering::carried(std::string_view name, Value initial) {
  if (mode_.piece != Piece::Later) return initial;
  return expect_sizes(
      builder_.input(Role::Carry, full_name(name), initial.type()), sizes_of(initial),
      join_text("the state '", name, "' from the steps before, which only a reset forgets,"));
}

void Lowering::carry_on(std::string_view name, Value last) {
  if (mode_.piece != Piece::Whole) builder_.output(Role::Carry, full_name(name), last);
}

Value Lowering::extended(std::string_view name, Value piece, int64_t axis) {
  if (mode_.piece == Piece::Later) {
    TensorType earlier = like(piece.type());
    earlier.sizes[normalize_axis(axis, piece.rank())] = {};
    piece = concatenate({builder_.input(Role::Carry, full_name(name), earlier), piece}, axis);
  }
  carry_on(name, piece);
  return piece;
}

void Lowering::require_whole_sequence() {
  if (mode_.piece != Piece::Whole) {
    throw InvalidArgument("it needs the whole sequence at once, so it cannot be run in pieces");
  }
}

Function with_small_weights(Function function, const GraphData& graph) {
  const auto is_small = [&](const Port& port) {
    return is_weight(port.role) && graph.weights.at(port.name).tensor.dtype() != DType::F32;
  };
  if (std::ranges::none_of(function.inputs, is_small)) return function;
  FunctionBuilder builder;
  Values arguments;
  for (const Port& port : function.inputs) {
    TensorType type = function.type(port.value);
    if (is_small(port)) type.dtype = graph.weights.at(port.name).tensor.dtype();
    const Value input = builder.input(port.role, port.name, type);
    arguments.push_back(is_small(port) ? emit("widen", {input}) : input);
  }
  const Values outputs = splice(builder, function, arguments);
  for (size_t i = 0; const Port& port : function.outputs)
    builder.output(port.role, port.name, outputs[i++]);
  return builder.finish();
}

Function lower(const GraphData& graph, LoweringMode mode) {
  Lowering lowering(graph, mode);
  for (const GraphNode& node : graph.nodes) lowering.add(node);
  for (const NamedType& output : graph.outputs) lowering.output(output.name, output.name);
  Function function = lowering.builder().finish();
  // A vertex that calls a loss has the loss's checks of labels, which are for training.
  if (!mode.training) function = without_guards(std::move(function));
  return close_gradients(std::move(function));
}

}  // namespace weft::internal
