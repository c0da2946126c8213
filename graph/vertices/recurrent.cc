#include "weft/graph/vertices/recurrent.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/layers.h"
#include "weft/ops/families/recurrence.h"

namespace weft {

using namespace internal;

namespace {

/// The parameters of one layer in one direction.
struct CellWeights {
  Value input;
  Value state;
  Value input_bias;
  Value state_bias;
  std::optional<Value> peepholes;
};

// Each kind of cell has its number of gates and states, its step, and its form on oneDNN if its
// settings allow one. A step gets the gates' inputs from the sequence and from the hidden state.

struct LstmCell {
  static constexpr int64_t kGates = 4;
  static constexpr std::array kStates = {"hidden", "cell"};

  static Values step(const Lstm& layer, Value from_input, Value from_state, const Values& states,
                     std::span<const Value> peepholes) {
    const Values gates = split(from_input + from_state, 1, kGates);
    const auto gate = [&](size_t index, size_t peephole, Value cell) {
      return activate(layer.peepholes ? gates[index] + peepholes[peephole] * cell : gates[index],
                      layer.gate_activation, layer.gate_alpha);
    };
    const Value cell = gate(1, 1, states[1]) * states[1] +
                       gate(0, 0, states[1]) * activate(gates[2], layer.activation, layer.alpha);
    return {gate(3, 2, cell) * activate(cell, layer.activation, layer.alpha), cell};
  }

  static std::optional<Recurrence> on_primitive(const Lstm& layer, Value x,
                                                const CellWeights& weights, const Values& states,
                                                const std::optional<Value>& mask) {
    if (layer.peepholes || layer.gate_activation != Activation::Sigmoid || layer.alpha ||
        layer.gate_alpha)
      return std::nullopt;
    return run_recurrence("lstm", x, weights.input, weights.state,
                          weights.input_bias + weights.state_bias, states, mask);
  }
};

struct GruCell {
  static constexpr int64_t kGates = 3;
  static constexpr std::array kStates = {"hidden"};

  static Values step(const Gru& layer, Value from_input, Value from_state, const Values& states,
                     std::span<const Value>) {
    const Values input = split(from_input, 1, kGates);
    const Values state = split(from_state, 1, kGates);
    const Value reset = activate(input[0] + state[0], layer.gate_activation);
    const Value update = activate(input[1] + state[1], layer.gate_activation);
    const Value candidate = activate(input[2] + reset * state[2], layer.activation);
    return {candidate + update * (states[0] - candidate)};
  }

  static std::optional<Recurrence> on_primitive(const Gru& layer, Value x,
                                                const CellWeights& weights, const Values& states,
                                                const std::optional<Value>& mask) {
    if (layer.gate_activation != Activation::Sigmoid) return std::nullopt;
    const auto update_first = [](Value weight) {
      const Values gates = split(weight, 0, kGates);
      return concatenate({gates[1], gates[0], gates[2]}, 0);
    };
    const Values input = split(weights.input_bias, 0, kGates);
    const Values state = split(weights.state_bias, 0, kGates);
    const Value bias =
        concatenate({input[1] + state[1], input[0] + state[0], input[2], state[2]}, 0);
    return run_recurrence("gru", x, update_first(weights.input), update_first(weights.state), bias,
                          states, mask);
  }
};

struct SimpleCell {
  static constexpr int64_t kGates = 1;
  static constexpr std::array kStates = {"hidden"};

  static Values step(const SimpleRnn& layer, Value from_input, Value from_state, const Values&,
                     std::span<const Value>) {
    return {activate(from_input + from_state, layer.activation, layer.alpha)};
  }

  static std::optional<Recurrence> on_primitive(const SimpleRnn& layer, Value x,
                                                const CellWeights& weights, const Values& states,
                                                const std::optional<Value>& mask) {
    if (layer.alpha) return std::nullopt;
    return run_recurrence("tanh", x, weights.input, weights.state,
                          weights.input_bias + weights.state_bias, states, mask);
  }
};

/// Builds the layers and directions of one vertex. Inside it sequences are time-major.
template <typename Cell, typename Layer>
class RecurrentStack {
 public:
  RecurrentStack(const Layer& layer, VertexContext& context) : layer_(layer), context_(context) {}

  VertexResults build(Value x, const Values& initial = {}) {
    require_sequence(x);
    require_count("units", layer_.units);
    if (layer_.layers < 1 || layer_.layers > kMostLayers) {
      throw InvalidArgument("layers must lie in 1..", kMostLayers, ", not ", layer_.layers);
    }
    require_below_one("dropout", layer_.dropout);
    if (layer_.bidirectional) context_.require_whole_sequence();
    const int64_t width = layer_.layers * (layer_.bidirectional ? 2 : 1) * layer_.units;
    for (const Value states : initial) {
      initial_.push_back(
          expect_sizes(states, {size_of(x, 0), width},
                       join_text("the initial state '", Cell::kStates[initial_.size()], '\'')));
    }
    if (x.mask()) mask_ = unsqueeze(swap_axes(mask_or_ones(x), 0, 1), 2);

    Recurrence top = run_layer(swap_axes(x, 0, 1), 0);
    for (int64_t index = 1; index < layer_.layers; ++index) {
      top = run_layer(Dropout{layer_.dropout}.build(context_, top.outputs), index);
    }
    const Value outputs = fill_masked(swap_axes(top.outputs, 0, 1).with_mask(x.mask()));
    VertexResults results = {{"output", outputs.with_mask(x.mask())},
                             {"last", top.states[0].with_mask({})}};
    if (top.states.size() > 1) results.push_back({"cell", top.states[1].with_mask({})});
    for (size_t i = 0; i < finals_.size(); ++i)
      results.push_back(
          {join_text(Cell::kStates[i], "_states"), concatenate(finals_[i], 1).with_mask({})});
    return results;
  }

 private:
  static constexpr int64_t kMostLayers = 1024;

  Recurrence run_layer(Value x, int64_t index) {
    Recurrence both = run_direction(x, mask_, join_text("_l", index));
    if (!layer_.bidirectional) return both;
    const std::optional<Value> mask = mask_ ? std::optional(flip(*mask_, 0)) : std::nullopt;
    const Recurrence back = run_direction(flip(x, 0), mask, join_text("_l", index, "_reverse"));
    both.outputs = concatenate({both.outputs, flip(back.outputs, 0)}, 2);
    for (size_t i = 0; i < both.states.size(); ++i)
      both.states[i] = concatenate({both.states[i], back.states[i]}, 1);
    return both;
  }

  CellWeights declare_weights(int64_t features, const std::string& suffix) {
    const int64_t rows = Cell::kGates * layer_.units;
    const double bound = 1 / std::sqrt(layer_.units);
    const Initializer small = Initializer::uniform(-bound, bound);
    CellWeights weights{context_.parameter("weight_ih" + suffix, {rows, features},
                                           layer_.initializer.value_or(small)),
                        context_.parameter("weight_hh" + suffix, {rows, layer_.units},
                                           layer_.initializer.value_or(small)),
                        context_.parameter("bias_ih" + suffix, {rows}, small),
                        context_.parameter("bias_hh" + suffix, {rows}, small)};
    if constexpr (std::same_as<Layer, Lstm>) {
      if (layer_.peepholes)
        weights.peepholes = context_.parameter("weight_ch" + suffix, {3, layer_.units}, small);
    }
    return weights;
  }

  Recurrence run_direction(Value x, std::optional<Value> mask, const std::string& suffix) {
    const CellWeights weights = declare_weights(x.fixed_size(2), suffix);
    const Value zeros = broadcast_to(scalar_like(x, 0), {size_of(x, 1), layer_.units});
    Values states;
    const int64_t first = std::ssize(finals_[0]) * layer_.units;
    for (size_t i = 0; const char* name : Cell::kStates) {
      const Value start =
          i < initial_.size() ? slice(initial_[i++], 1, first, first + layer_.units) : zeros;
      states.push_back(context_.carried(name + suffix, start));
    }

    std::optional<Recurrence> done;
    if (!(mask && mask_clears_state()) && layer_.activation == Activation::Tanh)
      done = Cell::on_primitive(layer_, x, weights, states, mask);
    if (!done) done = step_by_step(x, mask, weights, states);
    for (size_t i = 0; i < states.size(); ++i) {
      context_.carry_on(Cell::kStates[i] + suffix, done->states[i]);
      finals_[i].push_back(done->states[i]);
    }
    return *done;
  }

  Recurrence step_by_step(Value x, std::optional<Value> mask, const CellWeights& weights,
                          const Values& initial) const {
    Values sequences = {linear(x, weights.input, weights.input_bias)};
    if (mask) sequences.push_back(*mask);
    Values constants = {weights.state, weights.state_bias};
    if (weights.peepholes)
      std::ranges::copy(split(*weights.peepholes, 0, 3), std::back_inserter(constants));

    return scan(sequences, initial, constants,
                [&](const Values& steps, const Values& states, const Values& fixed) {
                  Values next = Cell::step(layer_, steps[0], linear(states[0], fixed[0], fixed[1]),
                                           states, std::span(fixed).subspan(2));
                  for (size_t i = 0; mask && i < next.size(); ++i)
                    next[i] = where(steps[1], next[i],
                                    mask_clears_state() ? ValueOrNumber(0) : states[i]);
                  return next;
                });
  }

  bool mask_clears_state() const {
    if constexpr (requires { layer_.mask_clears_state; }) return layer_.mask_clears_state;
    return false;
  }

  const Layer& layer_;
  VertexContext& context_;
  /// [time, batch, 1].
  std::optional<Value> mask_;
  Values initial_;
  /// For each kind of state, that of each layer and direction so far.
  std::array<Values, Cell::kStates.size()> finals_;
};

}  // namespace

VertexResults Lstm::build(VertexContext& context, Value x) const {
  return RecurrentStack<LstmCell, Lstm>(*this, context).build(x);
}

VertexResults Lstm::build(VertexContext& context, Value x, Value hidden) const {
  return RecurrentStack<LstmCell, Lstm>(*this, context).build(x, {hidden});
}

VertexResults Lstm::build(VertexContext& context, Value x, Value hidden, Value cell) const {
  return RecurrentStack<LstmCell, Lstm>(*this, context).build(x, {hidden, cell});
}

VertexResults Gru::build(VertexContext& context, Value x) const {
  return RecurrentStack<GruCell, Gru>(*this, context).build(x);
}

VertexResults Gru::build(VertexContext& context, Value x, Value hidden) const {
  return RecurrentStack<GruCell, Gru>(*this, context).build(x, {hidden});
}

VertexResults SimpleRnn::build(VertexContext& context, Value x) const {
  return RecurrentStack<SimpleCell, SimpleRnn>(*this, context).build(x);
}

VertexResults SimpleRnn::build(VertexContext& context, Value x, Value hidden) const {
  return RecurrentStack<SimpleCell, SimpleRnn>(*this, context).build(x, {hidden});
}

}  // namespace weft
