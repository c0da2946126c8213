// ElementWiseVertex: joins inputs of one shape, or of shapes that broadcast.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "weft/graph/vertex.h"

namespace weft {

/// Takes two or more inputs; Subtract takes exactly two.
struct ElementWiseVertex {
  /// Under Max, the first of equal inputs gets the gradient.
  enum class Op : uint8_t { Add, Subtract, Product, Average, Max };

  /// Every Op, in the order of declaration.
  static std::span<const Op> values();
  /// "Add", "Subtract" and so on.
  static std::string_view name(Op op);
  /// The Op of exactly that name. Throws InvalidArgument for any other text.
  static Op value_of(std::string_view name);

  static constexpr std::string_view kType = "ElementWise";
  Op op = Op::Add;

  void fields(auto& visit) { visit("op", op); }
  Value build(VertexContext& context, std::span<const Value> inputs) const;
};

/// The names under which they are saved, in order.
std::span<const std::string_view> enum_names(ElementWiseVertex::Op);

}  // namespace weft
