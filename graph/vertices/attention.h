// Attention over sequences, [batch, time, features].
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/graph/vertex.h"
#include "weft/ops/activation.h"

namespace weft {

/// The core of attention, without parameters. It takes queries, keys and values whose features lie
/// head after head, and perhaps a mask [batch, keys] that is 0 at those to leave out.
struct Attention {
  static constexpr std::string_view kType = "Attention";
  /// Of the queries. If the keys and values have fewer, neighbouring heads share one.
  int64_t heads = 1;
  bool causal = false;
  double dropout = 0;
  /// With `causal`, a step sees only so many, itself included.
  std::optional<int64_t> window;
  /// Of the scores. By default 1 over the root of a head's features.
  std::optional<double> scale;

  void fields(auto& visit) {
    visit("heads", heads);
    visit("causal", causal);
    visit("dropout", dropout);
    visit("window", window);
    visit("scale", scale);
  }
  Value build(VertexContext& context, std::span<const Value> inputs) const;
};

/// Rotary position embedding. It takes queries or keys, and their Positions. In each head, it turns
/// the features i and i + head_size / 2 by the position times the frequency i.
struct Rotary {
  static constexpr std::string_view kType = "Rotary";
  int64_t head_size = 0;
  /// By default the frequency i is base ^ (-2 i / head_size).
  double base = 10000;
  std::vector<double> frequencies;

  void fields(auto& visit) {
    visit("head_size", head_size);
    visit("base", base);
    visit("frequencies", frequencies);
  }
  Value build(VertexContext& context, Value x, Value positions) const;
};

/// Scaled dot-product attention in several heads. Its inputs are one sequence that attends to
/// itself, or queries and a memory, or queries, keys and values. Masked keys get no attention. The
/// result has the shape and the mask of the queries. Parameters: the weight and bias of the Dense
/// parts query, key, value and output.
struct MultiHeadAttention {
  static constexpr std::string_view kType = "MultiHeadAttention";
  /// It must divide the queries' features.
  int64_t heads = 1;
  /// Keeps each step from attending to later ones.
  bool causal = false;
  /// On the attention weights.
  double dropout = 0;
  bool bias = true;

  void fields(auto& visit) {
    visit("heads", heads);
    visit("causal", causal);
    visit("dropout", dropout);
    visit("bias", bias);
  }
  Value build(VertexContext& context, Value x) const { return build(context, x, x, x); }
  Value build(VertexContext& context, Value queries, Value memory) const {
    return build(context, queries, memory, memory);
  }
  Value build(VertexContext& context, Value queries, Value keys, Value values) const;
};

/// PyTorch's TransformerEncoderLayer: self-attention and then two Dense layers, each with a
/// residual sum and a layer norm. Its parts are attention, linear1, linear2, norm1 and norm2.
struct TransformerBlock {
  static constexpr std::string_view kType = "TransformerBlock";
  int64_t heads = 1;
  /// The width between the two Dense layers; by default four times the features.
  std::optional<int64_t> hidden;
  bool causal = false;
  double dropout = 0.1;
  Activation activation = Activation::Relu;
  /// Normalises before each part instead of after its sum.
  bool norm_first = false;
  double epsilon = 1e-5;

  void fields(auto& visit) {
    visit("heads", heads);
    visit("hidden", hidden);
    visit("causal", causal);
    visit("dropout", dropout);
    visit("activation", activation);
    visit("norm_first", norm_first);
    visit("epsilon", epsilon);
  }
  Value build(VertexContext& context, Value x) const;
};

}  // namespace weft
