// Vertices that put masks on sequences, [batch, time, ...], and move along their time axis.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/graph/vertex.h"

namespace weft {

/// Takes a padded sequence and a mask [batch, time] that is non-zero at the steps which are
/// present. The mask then travels with the sequence, and later vertices and losses ignore the
/// other steps, which may hold anything. Steps that were masked already stay so.
struct Masked {
  static constexpr std::string_view kType = "Masked";
  Value build(VertexContext& context, Value x, Value mask) const;
};

/// Sets the masked steps to zero, and forgets the mask.
struct DropMask {
  static constexpr std::string_view kType = "DropMask";
  Value build(VertexContext& context, Value x) const;
};

/// [batch, time, features] -> [batch, features]: the last step present, or zeros if none is.
struct LastTimeStep {
  static constexpr std::string_view kType = "LastTimeStep";
  Value build(VertexContext& context, Value x) const;
};

/// Repeats [batch, features] for each step of a second input, whose mask it takes.
struct DuplicateToTimeSeries {
  static constexpr std::string_view kType = "DuplicateToTimeSeries";
  Value build(VertexContext& context, Value x, Value sequence) const;
};

/// Reverses the steps that are present among their own positions. Masked steps become zero.
struct ReverseTimeSeries {
  static constexpr std::string_view kType = "ReverseTimeSeries";
  Value build(VertexContext& context, Value x) const;
};

/// Counts the steps of [batch, time, ...] from 0, through all its pieces: i64 [batch, time].
struct Positions {
  static constexpr std::string_view kType = "Positions";
  /// As in RoBERTa: tokens of this id get it for a position, and the others count on from it.
  std::optional<int64_t> padding;

  void fields(auto& visit) { visit("padding", padding); }
  Value build(VertexContext& context, Value x) const;
};

/// Puts the parameter weight [features] before the first step, as a vision transformer does.
struct ClassToken {
  static constexpr std::string_view kType = "ClassToken";
  Value build(VertexContext& context, Value x) const;
};

/// Adds a vector to each step that tells its position: the sines and cosines of Vaswani et al., or
/// a row of the parameter weight [learned_length, features] if that length is given.
struct PositionalEncoding {
  static constexpr std::string_view kType = "PositionalEncoding";
  std::optional<int64_t> learned_length;

  void fields(auto& visit) { visit("learned_length", learned_length); }
  Value build(VertexContext& context, Value x) const;
};

}  // namespace weft
