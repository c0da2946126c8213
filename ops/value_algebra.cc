#include "weft/ops/value_algebra.h"

#include <utility>

#include "weft/core/algebra/scalar_algebra.h"

namespace weft {
namespace {

constexpr std::pair<std::string_view, Value (*)(Value)> kFunctions[] = {
    {"sin", sin},         {"cos", cos},     {"tan", tan},           {"asin", asin},
    {"acos", acos},       {"atan", atan},   {"sinh", sinh},         {"cosh", cosh},
    {"tanh", tanh},       {"asinh", asinh}, {"acosh", acosh},       {"atanh", atanh},
    {"exp", exp},         {"ln", log},      {"sqrt", sqrt},         {"abs", abs},
    {"sigmoid", sigmoid}, {"relu", relu},   {"log", log},           {"log1p", log1p},
    {"expm1", expm1},     {"erf", erf},     {"softplus", softplus}, {"square", square},
    {"sign", sign},       {"floor", floor}, {"ceil", ceil},         {"round", round}};

}  // namespace

Value ValueAlgebra::number(double value) const {
  const DType dtype = neighbour_.dtype();
  if (!is_floating(dtype) && Tensor::full(dtype, {}, value).item<double>() != value) {
    throw InvalidArgument("the number ", value, " has no meaning in ", name());
  }
  return scalar_like(neighbour_, value);
}

ValueAlgebra::UnaryFunction ValueAlgebra::find_unary_function(std::string_view operation) const {
  for (const auto& [known, function] : kFunctions) {
    if (known == operation) return function;
  }
  return {};
}

ValueAlgebra::BinaryFunction ValueAlgebra::find_binary_function(std::string_view operation) const {
  if (operation == "pow") return [](Value left, Value right) { return weft::pow(left, right); };
  if (operation == "min") return minimum;
  if (operation == "max") return maximum;
  return {};
}

std::optional<Value> ValueAlgebra::find_symbol(std::string_view symbol) const {
  const std::optional<double> value = detail::constant_named(symbol);
  return value ? std::optional(number(*value)) : std::nullopt;
}

}  // namespace weft
