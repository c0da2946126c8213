// Attention over sequences, [batch, time, features].
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/graph/vertex.h"
#include "weft/ops/activation.h"

namespace weft {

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
