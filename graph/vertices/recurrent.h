// Recurrent layers, with PyTorch's formulas, gate orders and parameter names: for layer k,
// weight_ih_lk [gates * units, in], weight_hh_lk [gates * units, units], bias_ih_lk and bias_hh_lk,
// and the same with "_reverse" for the second direction.
//
// They take [batch, time, features] and give [batch, time, directions * units]. The result "last"
// is the top layer's final hidden state, [batch, directions * units]. A masked step keeps the state
// and gives zeros.
//
// The results "hidden_states" and, of an Lstm, "cell_states" hold the final states of all layers
// side by side, [batch, layers * directions * units]. A second and a third input of that form are
// the states to start from, in place of zeros.
//
// Without peepholes or unusual activations, a layer is one kernel. Otherwise training unrolls its
// steps, and takes longer to compile for each new length.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/graph/vertex.h"
#include "weft/ops/activation.h"

namespace weft {

/// Gates: input, forget, cell, output. It also has the result "cell", the final cell state.
struct Lstm {
  static constexpr std::string_view kType = "Lstm";
  int64_t units = 0;
  int64_t layers = 1;
  bool bidirectional = false;
  /// Between layers.
  double dropout = 0;
  /// Lets the input, forget and output gates see the cell, through weight_ch_lk [3, units].
  bool peepholes = false;
  Activation activation = Activation::Tanh;
  Activation gate_activation = Activation::Sigmoid;
  /// For the weight matrices. By default all is uniform within 1 / sqrt(units).
  std::optional<Initializer> initializer;
  /// For the two activations, as `activate` takes it.
  std::optional<double> alpha;
  std::optional<double> gate_alpha;
  /// A masked step sets the states to zero, as in Deeplearning4j.
  bool mask_clears_state = false;

  void fields(auto& visit) {
    visit("units", units);
    visit("layers", layers);
    visit("bidirectional", bidirectional);
    visit("dropout", dropout);
    visit("peepholes", peepholes);
    visit("activation", activation);
    visit("gate_activation", gate_activation);
    visit("initializer", initializer);
    visit("alpha", alpha);
    visit("gate_alpha", gate_alpha);
    visit("mask_clears_state", mask_clears_state);
  }
  VertexResults build(VertexContext& context, Value x) const;
  VertexResults build(VertexContext& context, Value x, Value hidden) const;
  VertexResults build(VertexContext& context, Value x, Value hidden, Value cell) const;
};

/// Gates: reset, update, candidate. The reset applies after the recurrent product.
struct Gru {
  static constexpr std::string_view kType = "Gru";
  int64_t units = 0;
  int64_t layers = 1;
  bool bidirectional = false;
  double dropout = 0;
  Activation activation = Activation::Tanh;
  Activation gate_activation = Activation::Sigmoid;
  std::optional<Initializer> initializer;

  void fields(auto& visit) {
    visit("units", units);
    visit("layers", layers);
    visit("bidirectional", bidirectional);
    visit("dropout", dropout);
    visit("activation", activation);
    visit("gate_activation", gate_activation);
    visit("initializer", initializer);
  }
  VertexResults build(VertexContext& context, Value x) const;
  VertexResults build(VertexContext& context, Value x, Value hidden) const;
};

/// activation(x weight_ih^T + bias_ih + hidden weight_hh^T + bias_hh): PyTorch's RNN.
struct SimpleRnn {
  static constexpr std::string_view kType = "SimpleRnn";
  int64_t units = 0;
  int64_t layers = 1;
  bool bidirectional = false;
  double dropout = 0;
  Activation activation = Activation::Tanh;
  std::optional<Initializer> initializer;
  /// As for Lstm.
  std::optional<double> alpha;
  bool mask_clears_state = false;

  void fields(auto& visit) {
    visit("units", units);
    visit("layers", layers);
    visit("bidirectional", bidirectional);
    visit("dropout", dropout);
    visit("activation", activation);
    visit("initializer", initializer);
    visit("alpha", alpha);
    visit("mask_clears_state", mask_clears_state);
  }
  VertexResults build(VertexContext& context, Value x) const;
  VertexResults build(VertexContext& context, Value x, Value hidden) const;
};

}  // namespace weft
