// Vertices that join, cut and reshape. None has parameters.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/graph/vertex.h"

namespace weft {

/// [batch, ...] -> [batch, all the rest], in row-major order.
struct Flatten {
  static constexpr std::string_view kType = "Flatten";
  Value build(VertexContext& context, Value x) const;
};

/// Concatenates its inputs, by default on the feature or channel axis.
struct Merge {
  static constexpr std::string_view kType = "Merge";
  std::optional<int64_t> axis;

  void fields(auto& visit) { visit("axis", axis); }
  Value build(VertexContext& context, std::span<const Value> inputs) const;
};

/// Keeps positions begin..end-1, by default of the feature or channel axis.
struct Subset {
  static constexpr std::string_view kType = "Subset";
  int64_t begin = 0;
  int64_t end = 0;
  std::optional<int64_t> axis;

  void fields(auto& visit) {
    visit("begin", begin);
    visit("end", end);
    visit("axis", axis);
  }
  Value build(VertexContext& context, Value x) const;
};

/// Concatenates its inputs on the batch axis. Sequences of unequal length are padded at the end
/// with masked zeros.
struct Stack {
  static constexpr std::string_view kType = "Stack";
  Value build(VertexContext& context, std::span<const Value> inputs) const;
};

/// Cuts the batch into `count` equal parts and keeps part `index`.
struct Unstack {
  static constexpr std::string_view kType = "Unstack";
  int64_t index = 0;
  int64_t count = 1;

  void fields(auto& visit) {
    visit("index", index);
    visit("count", count);
  }
  Value build(VertexContext& context, Value x) const;
};

/// The same elements, in row-major order, under `shape`, which includes the batch axis. A size of
/// 0 keeps the input's on that axis, and one of -1 takes what is left.
struct Reshape {
  static constexpr std::string_view kType = "Reshape";
  std::vector<int64_t> shape;

  void fields(auto& visit) { visit("shape", shape); }
  Value build(VertexContext& context, Value x) const;
};

/// Axis i of the result is axis `order[i]` of the input, counting the batch axis as 0.
struct Permute {
  static constexpr std::string_view kType = "Permute";
  std::vector<int64_t> order;

  void fields(auto& visit) { visit("order", order); }
  Value build(VertexContext& context, Value x) const;
};

}  // namespace weft
