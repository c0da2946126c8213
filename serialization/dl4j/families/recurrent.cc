// Recurrent layers, in one direction and in both.
#include "weft/graph/vertices/recurrent.h"

#include <optional>

#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/serialization/dl4j/nonlinearity.h"
#include "weft/serialization/dl4j/training.h"

namespace weft::internal::dl4j {
namespace {

enum class Cell : uint8_t { Simple, Lstm, Peephole };

std::optional<Cell> cell_of(const std::string& type) {
  if (type == "SimpleRnn") return Cell::Simple;
  if (type == "LSTM") return Cell::Lstm;
  if (type == "GravesLSTM" || type == "gravesLSTM") return Cell::Peephole;
  return std::nullopt;
}

/// The settings of one direction.
struct Recurrence {
  Recurrence(Cell kind, const Setting& layer, Reading& reading)
      : cell(kind),
        format(read_format(layer, 3)),
        inputs(layer.count("nin")),
        units(layer.count("nout")),
        has_bias(layer.flag("useBias", true)),
        dropout(InputDropout::read(layer, reading)),
        activation(Nonlinearity::read(layer)),
        gate(Nonlinearity::read(layer, "gateActivation", Activation::Sigmoid)) {
    if (layer.flag("hasLayerNorm", false))
      throw Unsupported("it has a layer norm inside its steps");
    if (activation.vertex || gate.vertex)
      throw Unsupported("its activation cannot be used inside the steps");
  }

  Vertex vertex(bool bidirectional) const {
    if (cell == Cell::Simple) {
      return SimpleRnn{.units = units,
                       .bidirectional = bidirectional,
                       .activation = activation.kind,
                       .alpha = activation.alpha,
                       .mask_clears_state = true};
    }
    return Lstm{.units = units,
                .bidirectional = bidirectional,
                .peepholes = cell == Cell::Peephole,
                .activation = activation.kind,
                .gate_activation = gate.kind,
                .alpha = activation.alpha,
                .gate_alpha = gate.alpha,
                .mask_clears_state = true};
  }

  /// Whether one vertex can run both.
  bool is_like(const Recurrence& other) const {
    return cell == other.cell && inputs == other.inputs &&
           format.features_last == other.format.features_last &&
           vertex(false).attributes() == other.vertex(false).attributes();
  }

  Cell cell;
  Format format;
  int64_t inputs;
  int64_t units;
  bool has_bias;
  InputDropout dropout;
  Nonlinearity activation;
  Nonlinearity gate;
};

/// The parameters of one direction.
class Direction {
 public:
  Direction(const Recurrence& layer, Parameters& parameters)
      : units_(layer.units),
        gates_(layer.cell == Cell::Simple ? 1 : 4),
        input_(parameters.claim({gates_ * units_, layer.inputs})),
        state_(parameters.claim({gates_ * units_, units_})) {
    if (layer.cell == Cell::Peephole) peepholes_ = parameters.claim({3, units_});
    if (layer.has_bias) bias_ = parameters.claim({gates_ * units_});
  }

  Weights weights(const Network& net, const std::string& suffix) const {
    const Tensor zeros = Tensor::zeros(DType::F32, {gates_ * units_});
    Weights weights = {{"weight_ih" + suffix, in_weft_order(net[input_])},
                       {"weight_hh" + suffix, in_weft_order(net[state_])},
                       {"bias_ih" + suffix, bias_ ? in_weft_order(net[*bias_]) : zeros.clone()},
                       {"bias_hh" + suffix, zeros}};
    // They are stored for the forget, the output and the input gate.
    if (peepholes_) weights["weight_ch" + suffix] = net[*peepholes_].take_rows(AxisVector{2, 0, 1});
    return weights;
  }

 private:
  /// An LSTM stores its candidate, forget, output and input gates in that order.
  Tensor in_weft_order(const Tensor& stored) const {
    if (gates_ == 1) return stored;
    const Tensor by_gate = stored.reshape({gates_, stored.num_elements() / gates_});
    return by_gate.take_rows(AxisVector{3, 1, 0, 2}).reshape(stored.shape());
  }

  int64_t units_;
  int64_t gates_;
  Block input_;
  Block state_;
  std::optional<Block> peepholes_;
  std::optional<Block> bias_;
};

Step recurrent_step(const Recurrence& layer, bool bidirectional, Parameters& parameters) {
  const Direction forward(layer, parameters);
  const auto backward = bidirectional ? std::optional(Direction(layer, parameters)) : std::nullopt;
  Step step = {always({layer.format, layer.inputs}), [=](Network& net, const Flow& x) {
                 Weights weights = forward.weights(net, "_l0");
                 if (backward) weights.merge(backward->weights(net, "_l0_reverse"));
                 const Flow steps = net.with_features(net.as(layer.format, x), layer.inputs);
                 return net.add("recurrence", layer.vertex(bidirectional),
                                {layer.dropout.apply(net, steps)}, weights);
               }};
  step.masked_format = layer.format;
  return step;
}

Step read_one_way(const Instance& layer, Reading& reading) {
  const Recurrence recurrence(cell_of(layer.type).value_or(Cell::Lstm), layer.fields, reading);
  return recurrent_step(recurrence, false, reading.parameters);
}

/// How the two directions are joined; nothing for side by side.
using Joining = std::optional<ElementWiseVertex::Op>;

Joining read_joining(const Setting& layer) {
  using enum ElementWiseVertex::Op;
  static const std::map<std::string, Joining> modes = {
      {"CONCAT", std::nullopt}, {"ADD", Add}, {"MUL", Product}, {"AVERAGE", Average}};
  const std::string mode = layer.text("mode", "CONCAT");
  if (!modes.contains(mode)) throw Unsupported("its mode is '", mode, "'");
  return modes.at(mode);
}

/// Both directions in one vertex.
Step two_way_step(const Recurrence& layer, Joining joining, Parameters& parameters) {
  Step step = recurrent_step(layer, true, parameters);
  if (!joining) return step;
  step.build = [both = step.build, units = layer.units, op = *joining](Network& net,
                                                                       std::span<const Flow> x) {
    const Flow joined = both(net, x);
    return net.add("joined", ElementWiseVertex{op},
                   {net.add("forward", Subset{0, units}, {joined}),
                    net.add("backward", Subset{units, 2 * units}, {joined})});
  };
  return step;
}

/// For directions that are wrapped or unlike. One that gives only its last step is not turned back.
Step two_layer_step(const Step& forward, const Step& backward, Joining joining) {
  if (!forward.masked_format) throw Unsupported("what it wraps is not a recurrent layer");
  const Format format = *forward.masked_format;
  return {forward.demand, [=](Network& net, const Flow& given) {
            const Flow x = net.as(format, given);
            const Flow first = forward.build(net, std::vector{x});
            Flow second =
                backward.build(net, std::vector{net.add("reversed", ReverseTimeSeries{}, {x})});
            if (net.is_masked(second)) second = net.add("unmasked", DropMask{}, {second});
            if (net.rank(second) == 3)
              second = net.add("turned_back", ReverseTimeSeries{}, {second});
            return net.add("joined", joining ? Vertex(ElementWiseVertex{*joining}) : Merge{},
                           {first, second});
          }};
}

Step read_bidirectional(const Instance& layer, Reading& reading) {
  const Joining joining = read_joining(layer.fields);
  const Instance first(layer.fields.at("fwd"));
  const Instance second(layer.fields.at("bwd"));
  const std::optional<Cell> cell = cell_of(first.type);
  if (cell && first.type == second.type) {
    const Recurrence recurrence(*cell, first.fields, reading);
    if (recurrence.is_like({*cell, second.fields, reading}))
      return two_way_step(recurrence, joining, reading.parameters);
  }
  const Step forward = read_layer(layer.fields.at("fwd"), reading);
  return two_layer_step(forward, read_layer(layer.fields.at("bwd"), reading), joining);
}

Step read_graves_bidirectional(const Instance& layer, Reading& reading) {
  return two_way_step({Cell::Peephole, layer.fields, reading}, ElementWiseVertex::Op::Add,
                      reading.parameters);
}

}  // namespace

Readers recurrent_readers() {
  return {{"LSTM", read_one_way},
          {"GravesLSTM", read_one_way},
          {"gravesLSTM", read_one_way},
          {"SimpleRnn", read_one_way},
          {"Bidirectional", read_bidirectional},
          {"GravesBidirectionalLSTM", read_graves_bidirectional},
          {"gravesBidirectionalLSTM", read_graves_bidirectional}};
}

}  // namespace weft::internal::dl4j
