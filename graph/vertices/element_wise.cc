#include "weft/graph/vertices/element_wise.h"

#include <array>

#include "weft/ops/math.h"

namespace weft {
namespace {

using Combination = ElementWiseVertex::Op;

constexpr std::array kOps = {Combination::Add, Combination::Subtract, Combination::Product,
                             Combination::Average, Combination::Max};
constexpr auto kNames =
    std::to_array<std::string_view>({"Add", "Subtract", "Product", "Average", "Max"});

Value combine(Combination op, Value left, Value right) {
  if (op == Combination::Subtract) return left - right;
  // A chain of products gives each input the product of the others, with no division by zero.
  if (op == Combination::Product) return left * right;
  if (op == Combination::Max) return maximum(left, right);
  return left + right;
}

}  // namespace

std::span<const std::string_view> enum_names(Combination) { return kNames; }

std::span<const Combination> ElementWiseVertex::values() { return kOps; }

std::string_view ElementWiseVertex::name(Combination op) {
  return detail::name_at(kNames, static_cast<size_t>(op));
}

Combination ElementWiseVertex::value_of(std::string_view name) {
  return kOps[detail::index_of_name(kNames, name)];
}

Value ElementWiseVertex::build(VertexContext&, std::span<const Value> inputs) const {
  if (inputs.size() < 2 || (op == Combination::Subtract && inputs.size() > 2)) {
    throw InvalidArgument(name(op), " takes ", op == Combination::Subtract ? "exactly" : "at least",
                          " 2 inputs, but has ", inputs.size());
  }
  Value result = inputs[0];
  for (const Value input : inputs.subspan(1)) result = combine(op, result, input);
  return op == Combination::Average ? result / inputs.size() : result;
}

}  // namespace weft
