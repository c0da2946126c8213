// Built-in vertices that take many ops, but that ONNX has an operator for.
#include <algorithm>
#include <array>

#include "weft/graph/graph_data.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/recurrent.h"
#include "weft/graph/vertices/spatial.h"
#include "weft/serialization/onnx/export/recurrences.h"
#include "weft/serialization/onnx/export/vertices.h"

namespace weft::internal::exporting {
namespace {

/// One number for each axis of the input: `others` on all but the spatial ones.
Integers on_spatial_axes(const VertexCall& call, const Extent& extent, int64_t others) {
  const int rank = call.type.rank();
  Integers values = extent.expand(rank - 2, "extent", 0);
  values.insert(values.begin(), others);
  values.insert(rank == 3 ? values.end() : values.begin(), others);
  return values;
}

Wires write_upsample(const VertexCall& call, const Upsample& layer) {
  Writer& out = call.out;
  const Tensor scales =
      Tensor::of({call.type.rank()}, on_spatial_axes(call, layer.factor, 1)).cast(DType::F32);
  const Wire region = out.opset() >= 13 ? Wire() : out.constant(Tensor());
  const Attributes nearest = {{"mode", "nearest"},
                              {"coordinate_transformation_mode", "asymmetric"},
                              {"nearest_mode", "floor"}};
  return {out.node("Resize", {call.inputs[0], region, out.constant(scales)},
                   layer.linear ? Attributes{{"mode", "linear"}} : nearest)};
}

/// ONNX Runtime folds a Pad of zeros into the MaxPool after it, which then ignores those zeros. It
/// leaves a Pad of negative zeros alone.
double fill_of(const VertexCall& call, const Pad& layer) {
  const auto pools_it = [&](const GraphNode& node) {
    return node.vertex.type().starts_with("MaxPool") && node.inputs[0] == call.node.name;
  };
  return layer.value == 0 && std::ranges::any_of(call.graph.nodes, pools_it) ? -0.0 : layer.value;
}

Wires write_pad_vertex(const VertexCall& call, const Pad& layer) {
  Writer& out = call.out;
  const Wire pads = out.concatenate({out.integers(on_spatial_axes(call, layer.before, 0)),
                                     out.integers(on_spatial_axes(call, layer.after, 0))},
                                    0);
  if (layer.mode == Pad::Mode::Constant)
    return {out.node("Pad", {call.inputs[0], pads, out.number(fill_of(call, layer), DType::F32)})};
  return {out.node("Pad", {call.inputs[0], pads},
                   {{"mode", layer.mode == Pad::Mode::Edge ? "edge" : "reflect"}})};
}

/// ONNX leans a window of even size the other way, and ONNX Runtime takes only the usual settings.
std::optional<Wires> write_response_norm(const VertexCall& call, const LocalResponseNorm& layer) {
  if (call.type.rank() != 4 || layer.size % 2 == 0 || !(layer.alpha > 0 && layer.beta > 0))
    return std::nullopt;
  return Wires{call.out.node(
      "LRN", call.inputs,
      {{"size", layer.size}, {"alpha", layer.alpha}, {"beta", layer.beta}, {"bias", layer.k}})};
}

/// What the three recurrent vertices have in common.
struct RecurrentLayer {
  std::string_view type;
  /// Where each of ONNX's gates lies among weft's.
  Integers gate_order;
  std::vector<Activation> activations;
  int64_t units;
  int64_t layers;
  bool bidirectional;
  bool peepholes = false;

  int64_t directions() const { return bidirectional ? 2 : 1; }
  size_t weights_per_direction() const { return peepholes ? 5 : 4; }
};

/// The attributes for the direction and the activations, if ONNX has names for these.
std::optional<Attributes> recurrent_settings(const RecurrentLayer& layer) {
  using enum Activation;
  std::vector<std::string> names;
  std::vector<double> alphas;
  std::vector<double> betas;
  for (int64_t direction = 0; direction < layer.directions(); ++direction) {
    for (const Activation activation : layer.activations) {
      names.emplace_back(enum_names(activation)[static_cast<size_t>(activation)]);
      if (activation == Tanh || activation == Sigmoid || activation == Relu) continue;
      // ONNX Runtime's RNN knows no others.
      if (layer.type == "RNN") return std::nullopt;
      if (activation == HardSigmoid) {
        alphas.push_back(1.0 / 6);
        betas.push_back(0.5);
      } else if (activation == LeakyRelu || activation == Elu) {
        alphas.push_back(activation == Elu ? 1 : 0.01);
      } else if (activation != Softsign) {
        return std::nullopt;
      }
    }
  }
  Attributes settings = {{"direction", layer.bidirectional ? "bidirectional" : "forward"},
                         {"activations", names}};
  if (!alphas.empty()) settings.set("activation_alpha", alphas);
  if (!betas.empty()) settings.set("activation_beta", betas);
  return settings;
}

/// ONNX's recurrences take lengths, while a mask may leave out any steps. So the steps that are
/// present move to the front, and back afterwards. Sequences are [time, batch, features].
class Packing {
 public:
  Packing(Writer& out, Wire mask) : out_(out), present_(out.transpose(mask, {1, 0})) {
    const Wire zero = out.number(0, DType::I64);
    const Wire one = out.number(1, DType::I64);
    const Wire ones = out.cast(present_, DType::I64);
    const Wire so_far = out.node("CumSum", {ones, zero});
    const Wire total = out.reduce("ReduceSum", ones, {0});
    const Wire time = out.node("Gather", {out.shape(present_), zero});
    const Wire steps = out.node(
        "Expand", {out.unsqueeze(out.node("Range", {zero, time, one}), {1}), out.shape(present_)});
    destinations_ = out.where(present_, out.node("Sub", {so_far, one}),
                              out.node("Add", {total, out.node("Sub", {steps, so_far})}));
    sources_ = out.node("ScatterElements", {steps, destinations_, steps});
    lengths_ = out.cast(out.squeeze(total, {0}), DType::I32);
  }

  Wire lengths() const { return lengths_; }
  Wire pack(Wire x) const { return pick(x, sources_); }
  Wire unpack(Wire x) const {
    return out_.where(out_.unsqueeze(present_, {2}), pick(x, destinations_),
                      out_.number(0, x.dtype));
  }

 private:
  Wire pick(Wire x, Wire steps) const {
    const Wire indices = out_.node("Expand", {out_.unsqueeze(steps, {2}), out_.shape(x)});
    return out_.node("GatherElements", {x, indices});
  }

  Writer& out_;
  Wire present_;
  Wire destinations_;
  Wire sources_;
  Wire lengths_;
};

/// ONNX's W, R, B and P for one layer, from the weights in the order that they were declared.
Wires recurrent_weights(const VertexCall& call, const RecurrentLayer& layer, int64_t index) {
  Writer& out = call.out;
  std::array<Wires, 4> stacks;
  for (int64_t direction = 0; direction < layer.directions(); ++direction) {
    const size_t first = (index * layer.directions() + direction) * layer.weights_per_direction();
    const auto weight = [&](size_t i) { return call.weight(call.node.weights[first + i]); };
    const auto by_gate = [&](size_t i) {
      return reorder_gates(out, weight(i), layer.units, layer.gate_order);
    };
    Wires parts = {by_gate(0), by_gate(1), out.concatenate({by_gate(2), by_gate(3)}, 0)};
    if (layer.peepholes) {
      const Wire rows = reorder_gates(out, weight(4), 1, {0, 2, 1});
      parts.push_back(out.node("Reshape", {rows, out.integers({-1})}));
    }
    for (size_t i = 0; i < parts.size(); ++i) stacks[i].push_back(out.unsqueeze(parts[i], {0}));
  }
  Wires weights;
  for (const Wires& stack : stacks)
    weights.push_back(stack.empty() ? Wire() : out.concatenate(stack, 0));
  return weights;
}

std::optional<Wires> write_recurrent(const VertexCall& call, const RecurrentLayer& layer) {
  Writer& out = call.out;
  const std::optional<Attributes> settings = recurrent_settings(layer);
  // The list is shorter if the vertex shares weights with itself.
  const size_t num_weights = layer.layers * layer.directions() * layer.weights_per_direction();
  if (!settings || call.inputs.size() > 1 || call.node.weights.size() != num_weights)
    return std::nullopt;

  /// [leading..., directions, batch, units] -> [leading..., batch, directions * units].
  const auto join_directions = [&](Wire x, bool has_time) {
    if (!layer.bidirectional) return out.squeeze(x, {has_time ? 1 : 0});
    const int64_t both = 2 * layer.units;
    return out.node("Reshape",
                    {out.transpose(x, has_time ? Integers{0, 2, 1, 3} : Integers{1, 0, 2}),
                     out.integers(has_time ? Integers{0, 0, both} : Integers{0, both})});
  };
  std::optional<Packing> packing;
  if (call.mask.exists()) packing.emplace(out, call.mask);
  Wires results = {out.transpose(call.inputs[0], {1, 0, 2})};
  if (packing) results[0] = packing->pack(results[0]);
  std::array<Wires, 2> final_states;
  for (int64_t index = 0; index < layer.layers; ++index) {
    const Wires weights = recurrent_weights(call, layer, index);
    const Wire lengths = packing ? packing->lengths() : Wire();
    results = write_recurrent_node(
        out, layer.type,
        {results[0], weights[0], weights[1], weights[2], lengths, Wire(), Wire(), weights[3]},
        layer.units, *settings);
    for (size_t i = 0; i < results.size(); ++i) results[i] = join_directions(results[i], i == 0);
    for (size_t i = 1; i < results.size(); ++i) final_states[i - 1].push_back(results[i]);
  }
  results[0] = out.transpose(packing ? packing->unpack(results[0]) : results[0], {1, 0, 2});
  for (const Wires& states : final_states) {
    if (!states.empty()) results.push_back(out.concatenate(states, 1));
  }
  return results;
}

}  // namespace

std::optional<Wires> write_layer(const VertexCall& call) {
  if (call.type.dtype != DType::F32) return std::nullopt;
  const Vertex& vertex = call.node.vertex;
  if (const auto* layer = vertex.as<Upsample>()) return write_upsample(call, *layer);
  if (const auto* layer = vertex.as<Pad>()) return write_pad_vertex(call, *layer);
  if (const auto* layer = vertex.as<LocalResponseNorm>()) return write_response_norm(call, *layer);
  // ONNX's recurrences keep their state over a masked step.
  const auto clears_state = [&](const auto* layer) {
    return layer->mask_clears_state && call.mask.exists();
  };
  if (const auto* lstm = vertex.as<Lstm>()) {
    if (lstm->alpha || lstm->gate_alpha || clears_state(lstm)) return std::nullopt;
    const std::vector activations = {lstm->gate_activation, lstm->activation, lstm->activation};
    return write_recurrent(call, {"LSTM", lstm_gate_order(), activations, lstm->units, lstm->layers,
                                  lstm->bidirectional, lstm->peepholes});
  }
  if (const auto* gru = vertex.as<Gru>()) {
    const std::vector activations = {gru->gate_activation, gru->activation};
    return write_recurrent(
        call, {"GRU", {1, 0, 2}, activations, gru->units, gru->layers, gru->bidirectional});
  }
  if (const auto* rnn = vertex.as<SimpleRnn>()) {
    if (clears_state(rnn)) return std::nullopt;
    return write_recurrent(
        call, {"RNN", {0}, {rnn->activation}, rnn->units, rnn->layers, rnn->bidirectional});
  }
  return std::nullopt;
}

}  // namespace weft::internal::exporting
