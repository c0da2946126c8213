// RNN, GRU and LSTM. The usual forms run on oneDNN's primitive, and the others step by step.
#include <algorithm>
#include <map>

#include "weft/ops/activation.h"
#include "weft/ops/families/recurrence.h"
#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

using Texts = std::vector<std::string>;

struct Squash {
  Value operator()(Value x) const {
    return function(limit ? clip(x, -*limit, *limit) : x, alpha, beta);
  }

  Value (*function)(Value x, double alpha, double beta);
  /// How many of alpha and beta it takes from the attributes.
  int settings = 0;
  double alpha = 0;
  double beta = 0;
  std::optional<double> limit;
};

Squash find_squash(const std::string& name) {
  using enum Activation;
  using D = double;
  static const std::map<std::string, Squash> known = {
      {"affine", {[](Value x, D a, D b) { return x * a + b; }, 2, 1, 0}},
      {"elu", {[](Value x, D a, D) { return activate(x, Elu, a); }, 1, 1}},
      {"hardsigmoid", {[](Value x, D a, D b) { return clip(x * a + b, 0, 1); }, 2, 0.2, 0.5}},
      {"leakyrelu", {[](Value x, D a, D) { return activate(x, LeakyRelu, a); }, 1, 0.01}},
      {"relu", {[](Value x, D, D) { return relu(x); }}},
      {"scaledtanh", {[](Value x, D a, D b) { return tanh(x * b) * a; }, 2, 1, 1}},
      {"sigmoid", {[](Value x, D, D) { return sigmoid(x); }}},
      {"softplus", {[](Value x, D, D) { return softplus(x); }}},
      {"softsign", {[](Value x, D, D) { return activate(x, Softsign); }}},
      {"tanh", {[](Value x, D, D) { return tanh(x); }}},
      {"thresholdedrelu", {[](Value x, D a, D) { return activate(x, ThresholdedRelu, a); }, 1, 1}}};
  if (!known.contains(name)) throw Unsupported("the activation '", name, "' is not supported");
  return known.at(name);
}

/// One direction of a layer. The weights are [gates * units, ...], with the gates in ONNX's order.
struct Direction {
  Value x;
  Value input_weight;
  Value state_weight;
  Value input_bias;
  Value state_bias;
  Values states;
  std::optional<Value> peepholes;
  /// [time, batch, 1]. The other steps keep their states.
  std::optional<Value> present;
};

/// What a step works with: the input's share of the gates, the states, and the direction's tensors.
struct Step {
  Value from_state(Value hidden) const { return matmul(hidden, state_weight) + state_bias; }

  Value from_input;
  Values states;
  /// [units, gates * units]
  Value state_weight;
  Value state_bias;
  std::optional<Value> peepholes;
  std::span<const Squash> squash;
};

struct Cell {
  int64_t gates = 1;
  size_t states = 1;
  Texts default_activations;
  /// Empty if the attributes ask for what the primitive cannot do.
  std::function<Recurrence(const Direction&)> primitive;
  std::function<Values(const Step&)> step;
};

Cell simple_cell(Call&) {
  return {1,
          1,
          {"tanh"},
          [](const Direction& d) {
            return run_recurrence("tanh", d.x, d.input_weight, d.state_weight,
                                  d.input_bias + d.state_bias, d.states, d.present);
          },
          [](const Step& step) {
            return Values{step.squash[0](step.from_input + step.from_state(step.states[0]))};
          }};
}

Cell gru_cell(Call& call) {
  const bool resets_last = call.get_or<int64_t>("linear_before_reset", 0) != 0;
  Cell cell{3, 1, {"sigmoid", "tanh"}};
  cell.step = [resets_last](const Step& step) {
    const Value hidden = step.states[0];
    const Values x = split(step.from_input, 1, 3);
    const Values h = split(step.from_state(hidden), 1, 3);
    const Value update = step.squash[0](x[0] + h[0]);
    const Value reset = step.squash[0](x[1] + h[1]);
    const Value memory = resets_last ? reset * h[2]
                                     : matmul(reset * hidden, split(step.state_weight, 1, 3)[2]) +
                                           split(step.state_bias, 0, 3)[2];
    return Values{(1 - update) * step.squash[1](x[2] + memory) + update * hidden};
  };
  if (!resets_last) return cell;
  cell.primitive = [](const Direction& d) {
    const Values x = split(d.input_bias, 0, 3);
    const Values h = split(d.state_bias, 0, 3);
    return run_recurrence("gru", d.x, d.input_weight, d.state_weight,
                          concatenate({x[0] + h[0], x[1] + h[1], x[2], h[2]}, 0), d.states,
                          d.present);
  };
  return cell;
}

/// ONNX's gates are input, output, forget, candidate.
Cell lstm_cell(Call& call) {
  const bool couples = call.flag("input_forget");
  Cell cell{4, 2, {"sigmoid", "tanh", "tanh"}};
  cell.step = [couples](const Step& step) {
    const Values gates = split(step.from_input + step.from_state(step.states[0]), 1, 4);
    const auto gate = [&](size_t index, Value memory) {
      return step.squash[0](step.peepholes
                                ? gates[index] + memory * split(*step.peepholes, 0, 3)[index]
                                : gates[index]);
    };
    const Value input = gate(0, step.states[1]);
    const Value memory = (couples ? 1 - input : gate(2, step.states[1])) * step.states[1] +
                         input * step.squash[1](gates[3]);
    Squash last = step.squash[2];
    last.limit.reset();
    return Values{gate(1, memory) * last(memory), memory};
  };
  if (couples || call.has_input(7)) return cell;
  cell.primitive = [](const Direction& d) {
    const auto reordered = [](Value x) {
      const Values gates = split(x, 0, 4);
      return concatenate({gates[0], gates[2], gates[3], gates[1]}, 0);
    };
    return run_recurrence("lstm", d.x, reordered(d.input_weight), reordered(d.state_weight),
                          reordered(d.input_bias + d.state_bias), d.states, d.present);
  };
  return cell;
}

Recurrence run_steps(const Cell& cell, const Direction& d, std::span<const Squash> squash) {
  const std::optional<Value>& present = d.present;
  Values sequences = {matmul(d.x, swap_axes(d.input_weight, 0, 1)) + d.input_bias};
  Values invariants = {swap_axes(d.state_weight, 0, 1), d.state_bias};
  if (present) sequences.push_back(*present);
  if (d.peepholes) invariants.push_back(*d.peepholes);
  return scan(sequences, d.states, invariants,
              [&](const Values& now, const Values& states, const Values& held) {
                Values next =
                    cell.step({now[0], states, held[0], held[1],
                               d.peepholes ? std::optional(held[2]) : std::nullopt, squash});
                for (size_t i = 0; present && i < next.size(); ++i)
                  next[i] = where(now[1], next[i], states[i]);
                return next;
              });
}

class Layer {
 public:
  Layer(Call& call, Cell cell)
      : call_(call),
        cell_(std::move(cell)),
        is_batch_first_(call.flag("layout")),
        direction_(call.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == "bidirectional" ? 2 : 1) {
    read_activations();
  }

  Outputs run() {
    std::vector<Values> results(1 + cell_.states);
    for (int64_t index = 0; index < directions_; ++index) {
      const Recurrence run = run_direction(index, index == 1 || direction_ == "reverse");
      results[0].push_back(unsqueeze(run.outputs, 1));
      for (size_t i = 0; i < cell_.states; ++i)
        results[i + 1].push_back(unsqueeze(run.states[i], 0));
    }
    Values outputs;
    for (const Values& parts : results) {
      const Value joined = concatenate(parts, outputs.empty() ? 1 : 0);
      outputs.push_back(!is_batch_first_  ? joined
                        : outputs.empty() ? transpose(joined, {2, 0, 1, 3})
                                          : swap_axes(joined, 0, 1));
    }
    return outputs;
  }

 private:
  void read_activations() {
    Texts defaults;
    for (int64_t i = 0; i < directions_; ++i)
      std::ranges::copy(cell_.default_activations, std::back_inserter(defaults));
    Texts names = call_.get_or("activations", defaults);
    if (names.size() < defaults.size())
      throw InvalidArgument("it needs ", defaults.size(), " activations, but has ", names);
    names.resize(defaults.size());
    const auto alphas = call_.get_or("activation_alpha", std::vector<double>());
    const auto betas = call_.get_or("activation_beta", std::vector<double>());
    auto alpha = alphas.begin();
    auto beta = betas.begin();
    for (std::string& name : names) {
      for (char& letter : name)
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
      Squash& squash = squashes_.emplace_back(find_squash(name));
      if (squash.settings > 0 && alpha != alphas.end()) squash.alpha = *alpha++;
      if (squash.settings > 1 && beta != betas.end()) squash.beta = *beta++;
      if (call_.has("clip")) squash.limit = call_.real("clip");
    }
    if (names != defaults || call_.has("clip") || call_.input(0).dtype() != DType::F32)
      cell_.primitive = nullptr;
  }

  Value time_major(Value x) const { return is_batch_first_ ? swap_axes(x, 0, 1) : x; }

  Direction read_direction(int64_t index) {
    const Value x = time_major(call_.input(0));
    require_rank(x.type(), 3, 3);
    const int64_t units =
        call_.has("hidden_size") ? call_.integer("hidden_size") : call_.input(2).fixed_size(-1);
    if (units < 1 || units > 1 << 24) throw InvalidArgument("the hidden_size cannot be ", units);
    const int64_t rows = cell_.gates * units;
    const auto part = [&](size_t input, const SizeList& sizes) {
      if (!call_.has_input(input)) return zeros(x, sizes);
      const Value given =
          input == 5 || input == 6 ? time_major(call_.input(input)) : call_.input(input);
      return reshape(
          slice(expect_sizes(given, SizeList{directions_} + sizes, join_text("input ", input)), 0,
                index, index + 1),
          sizes);
    };
    const Values biases = split(part(3, {2 * rows}), 0, 2);
    Direction direction{x, part(1, {rows, size_of(call_.input(1), -1)}), part(2, {rows, units}),
                        biases[0], biases[1]};
    for (size_t i = 0; i < cell_.states; ++i)
      direction.states.push_back(part(5 + i, {size_of(x, 1), units}));
    if (call_.has_input(7)) direction.peepholes = part(7, {3 * units});
    return direction;
  }

  Recurrence run_direction(int64_t index, bool backwards) {
    const auto in_order = [&](Value sequence) { return backwards ? flip(sequence, 0) : sequence; };
    Direction direction = read_direction(index);
    direction.x = in_order(direction.x);
    const size_t per_direction = cell_.default_activations.size();
    const auto squash = std::span(squashes_).subspan(index * per_direction, per_direction);
    std::optional<Value>& present = direction.present;
    if (call_.has_input(4)) {
      present = in_order(positions_along(direction.x, 0) <
                         along_axis(cast(call_.input(4), DType::I64), direction.x, 1));
    }
    Recurrence run =
        cell_.primitive ? cell_.primitive(direction) : run_steps(cell_, direction, squash);
    if (present) run.outputs = where(*present, run.outputs, 0);
    run.outputs = in_order(run.outputs);
    // ONNX Runtime gives zeros for a sequence of no steps, whatever its first states.
    for (Value& state : run.states) {
      if (present) state = where(along_axis(call_.input(4), state, 0) > 0, state, 0);
    }
    return run;
  }

  Call& call_;
  Cell cell_;
  bool is_batch_first_;
  std::string direction_;
  int64_t directions_;
  std::vector<Squash> squashes_;
};

Converter recurrence(Cell (*cell)(Call&)) {
  return [cell](Call& call) { return Layer(call, cell(call)).run(); };
}

}  // namespace

Operators recurrent_operators() {
  return {{"GRU", recurrence(gru_cell)},
          {"LSTM", recurrence(lstm_cell)},
          {"RNN", recurrence(simple_cell)}};
}

}  // namespace weft::internal
