#include "weft/core/algebra/scalar_algebra.h"

#include <cmath>
#include <numbers>

#include "weft/core/loops/loops.h"

namespace weft::detail {
namespace {

using internal::BinaryOp;
using internal::UnaryOp;

constexpr std::pair<std::string_view, UnaryOp> kUnaryOps[] = {
    {"sin", UnaryOp::Sin},           {"cos", UnaryOp::Cos},
    {"tan", UnaryOp::Tan},           {"asin", UnaryOp::Asin},
    {"acos", UnaryOp::Acos},         {"atan", UnaryOp::Atan},
    {"sinh", UnaryOp::Sinh},         {"cosh", UnaryOp::Cosh},
    {"tanh", UnaryOp::Tanh},         {"asinh", UnaryOp::Asinh},
    {"acosh", UnaryOp::Acosh},       {"atanh", UnaryOp::Atanh},
    {"exp", UnaryOp::Exp},           {"ln", UnaryOp::Log},
    {"sqrt", UnaryOp::Sqrt},         {"abs", UnaryOp::Abs},
    {"sigmoid", UnaryOp::Sigmoid},   {"relu", UnaryOp::Relu},
    {"log", UnaryOp::Log},           {"log1p", UnaryOp::Log1p},
    {"expm1", UnaryOp::Expm1},       {"erf", UnaryOp::Erf},
    {"softplus", UnaryOp::Softplus}, {"square", UnaryOp::Square},
    {"sign", UnaryOp::Sign},         {"floor", UnaryOp::Floor},
    {"ceil", UnaryOp::Ceil},         {"round", UnaryOp::Round},
};

constexpr std::pair<std::string_view, BinaryOp> kBinaryOps[] = {
    {"pow", BinaryOp::Pow}, {"min", BinaryOp::Min}, {"max", BinaryOp::Max}};

}  // namespace

std::optional<int64_t> whole_number(double value) {
  if (std::abs(value) >= 0x1p53 || value != std::trunc(value)) return std::nullopt;
  return static_cast<int64_t>(value);
}

std::optional<UnaryOp> unary_op_named(std::string_view name, DType dtype) {
  for (const auto& [known, op] : kUnaryOps) {
    if (known == name && find_unary(op, dtype) != nullptr) return op;
  }
  return std::nullopt;
}

std::optional<BinaryOp> binary_op_named(std::string_view name, DType dtype) {
  for (const auto& [known, op] : kBinaryOps) {
    if (known == name && find_binary(op, dtype) != nullptr) return op;
  }
  return std::nullopt;
}

void apply_to_element(UnaryOp op, DType dtype, void* x) {
  find_unary(op, dtype)({1, 1, {{{x, 0, 1}, {x, 0, 1}}}});
}

void apply_to_element(BinaryOp op, DType dtype, void* left, const void* right) {
  find_binary(op, dtype)({1, 1, {{{left, 0, 1}, {left, 0, 1}, {const_cast<void*>(right), 0, 1}}}});
}

std::optional<double> constant_named(std::string_view name) {
  if (name == "pi") return std::numbers::pi;
  if (name == "e") return std::numbers::e;
  return std::nullopt;
}

}  // namespace weft::detail
