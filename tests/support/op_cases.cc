#include "tests/support/op_cases.h"

#include "tests/support/own_ops.h"
#include "weft/ops/activation.h"
#include "weft/ops/families/recurrence.h"
#include "weft/ops/ir/op.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::test {
namespace {

OpCase unary(std::string name, Value (*function)(Value), float low = -0.8F, float high = 0.8F) {
  return {std::move(name), {{3, 7}}, [function](Inputs x) { return function(x[0]); }, low, high};
}

Value indices(Value x, const Shape& shape, int64_t count) {
  return constant(x, random_classes(shape, count));
}

std::vector<OpCase> element_wise_cases() {
  const std::vector<Shape> pair = {{2, 1, 5}, {3, 1}};
  return {
      unary("abs", abs),
      unary("square", square),
      unary("sqrt", sqrt, 0.3F, 2),
      unary("exp", exp),
      unary("expm1", expm1),
      unary("log", log, 0.3F, 2),
      unary("log1p", log1p),
      unary("erf", erf),
      unary("sin", sin),
      unary("cos", cos),
      unary("tan", tan),
      unary("asin", asin),
      unary("acos", acos),
      unary("atan", atan),
      unary("sinh", sinh),
      unary("cosh", cosh),
      unary("tanh", tanh),
      unary("asinh", asinh),
      unary("acosh", acosh, 1.3F, 3),
      unary("atanh", atanh),
      unary("sigmoid", sigmoid),
      unary("softplus", softplus),
      unary("relu", relu),
      unary("negate", [](Value x) { return -x; }),
      unary(
          "flat", [](Value x) { return x * (sign(x) + floor(x) + ceil(x) + round(x)); }, 1.1F,
          1.4F),
      unary("cast", [](Value x) { return cast(square(cast(x, DType::F64)), DType::F32); }),
      unary(
          "gelu", [](Value x) { return activate(x, Activation::Gelu); }, -3, 3),
      unary(
          "gelu_tanh", [](Value x) { return activate(x, Activation::GeluTanh); }, -3, 3),
      unary(
          "swish", [](Value x) { return activate(x, Activation::Swish); }, -3, 3),
      unary(
          "hard_swish", [](Value x) { return activate(x, Activation::HardSwish); }, -5, 5),
      unary(
          "relu6", [](Value x) { return activate(x, Activation::Relu6); }, -3, 9),
      unary("stop_gradient", [](Value x) { return x * sign(stop_gradient(x)); }),
      {"add", pair, [](Inputs x) { return x[0] + x[1]; }},
      {"subtract", pair, [](Inputs x) { return x[0] - x[1]; }},
      {"multiply", pair, [](Inputs x) { return x[0] * x[1]; }},
      {"divide", pair, [](Inputs x) { return x[0] / x[1]; }, 0.5F, 2},
      {"pow", pair, [](Inputs x) { return pow(x[0], x[1]); }, 0.5F, 2},
      {"minimum", pair, [](Inputs x) { return minimum(x[0], x[1]); }},
      {"maximum", pair, [](Inputs x) { return maximum(x[0], x[1]); }},
      {"where", pair,
       [](Inputs x) {
         const Value i = iota(size_of(x[0], 2));
         const Value odd = equal(i, 1) | ((i > 2) & !not_equal(i, 3));
         return where(odd & (i <= 4), x[0], x[1]);
       }},
  };
}

std::vector<OpCase> structure_cases() {
  const std::vector<Shape> one = {{2, 6, 5}};
  return {
      {"sum", one, [](Inputs x) { return sum(x[0], {0, 2}); }},
      {"mean", one, [](Inputs x) { return mean(x[0], {1}, true); }},
      {"max", one, [](Inputs x) { return max(x[0], {1}); }},
      {"min", one, [](Inputs x) { return min(x[0], {-1}); }},
      {"reshape", one, [](Inputs x) { return reshape(transpose(x[0], {2, 0, 1}), {-1, 4}); }},
      {"broadcast",
       {{3, 1}},
       [](Inputs x) { return expect_sizes(broadcast_to(x[0], {2, 1, 4}), {2, 3, 4}, "it"); }},
      {"slice", one, [](Inputs x) { return slice(slice(x[0], 1, 1, kToEnd, 3), 2, -4, -1); }},
      {"split", one, [](Inputs x) { return split(x[0], 1, 3)[0] * split(x[0], 1, 3)[2]; }},
      {"concatenate",
       {{2, 3}, {2, 1}},
       [](Inputs x) { return concatenate({x[0], x[1], x[0]}, 1); }},
      {"flip", one, [](Inputs x) { return flip(x[0], 1); }},
      {"pad", one, [](Inputs x) { return pad(x[0], {0, 1, 2}, {1, 0, 1}, 3); }},
      {"take", one, [](Inputs x) { return take(x[0], indices(x[0], {4, 3}, 6), 1); }},
      {"take_along", one,
       [](Inputs x) { return take_along(x[0], indices(x[0], {2, 9, 5}, 6), 1); }},
  };
}

std::vector<OpCase> neural_cases() {
  const Window window{.stride = 2, .padding = Padding::uneven({1, 0}, {0, 1})};
  const Shape image = {2, 4, 5, 6};
  return {
      {"matmul", {{4, 3}, {3, 5}}, [](Inputs x) { return matmul(x[0], x[1]); }},
      {"matmul_broadcast", {{2, 1, 4, 3}, {3, 3, 5}}, [](Inputs x) { return matmul(x[0], x[1]); }},
      {"matmul_of_vectors",
       {{1, 3}, {3, 1}},
       [](Inputs x) { return matmul(x[1], matmul(matmul(x[0], x[1]), x[0])); }},
      {"linear", {{2, 4, 3}, {5, 3}, {5}}, [](Inputs x) { return linear(x[0], x[1], x[2]); }},
      {"convolution",
       {image, {6, 2, 3, 2}, {6}},
       [=](Inputs x) { return convolve(x[0], x[1], x[2], window, 2); }},
      {"convolution_transposed",
       {image, {4, 3, 3, 2}, {6}},
       [=](Inputs x) { return convolve_transposed(x[0], x[1], x[2], window, 2, 1); }},
      {"max_pool", {image}, [=](Inputs x) { return max_pool(x[0], 3, window, true); }},
      {"average_pool",
       {image},
       [=](Inputs x) { return average_pool(x[0], 3, window, true, false); }},
      {"softmax", {image}, [](Inputs x) { return softmax(x[0], 1); }},
      {"log_softmax", {{3, 21}}, [](Inputs x) { return log_softmax(x[0]); }},
      {"rms_norm",
       {{2, 3, 19}, {19}},
       [](Inputs x) { return internal::emit("rms_norm", {x[0], x[1]}, {{"epsilon", 1e-5}}); }},
      {"rotate",
       {{2, 3, 12}},
       [](Inputs x) {
         return internal::emit("rotate", {x[0], constant(x[0], random_floats({2, 3, 6}))},
                               {{"inverse", 0}});
       }},
      {"hide_future",
       {{2, 3, 5}},
       [](Inputs x) { return softmax(internal::emit("hide_future", {x[0]})); }},
      {"layer_norm",
       {{2, 3, 9}, {9}, {9}},
       [](Inputs x) { return layer_norm(x[0], x[1], x[2], 1e-5); }},
      {"batch_norm",
       {image, {4}, {4}},
       [](Inputs x) {
         return batch_norm_training(x[0], x[1], x[2], {x[1], x[1]}, 0.1, 1e-5).result;
       }},
      {"recurrence",
       {{4, 2, 3}, {20, 3}, {20, 5}, {20}, {2, 5}, {2, 5}},
       [](Inputs x) {
         const auto [outputs, states] =
             internal::run_recurrence("lstm", x[0], x[1], x[2], x[3], {x[4], x[5]});
         return outputs + states[0] * states[1];
       }},
      {"scan",
       {{4, 2, 3}, {2, 3}, {3}},
       [](Inputs x) {
         const auto step = [](const auto& steps, const auto& states, const auto& fixed) {
           return internal::Values{tanh(steps[0] + states[0] * fixed[0])};
         };
         return internal::scan({x[0]}, {x[1]}, {x[2]}, step).outputs;
       }},
  };
}

/// The ops that only imported nodes emit.
std::vector<OpCase> imported_cases() {
  using internal::emit;
  const auto scatter = [](const char* op, std::initializer_list<int64_t> rows) {
    return OpCase{op, {{4, 3}, {3, 3}}, [op, rows = integers({3}, rows)](Inputs x) {
                    return emit(op, {x[0], constant(x[0], rows), x[1]});
                  }};
  };
  const auto product = [](Value x) {
    return emit("product", {x}, {{"axes", std::vector<int64_t>{1}}});
  };
  return {
      {"product", {{3, 4}}, [=](Inputs x) { return product(x[0]); }},
      {"product_with_zeros",
       {{3, 3}},
       [=](Inputs x) {
         // Rows with no zero, with one and with two, whose gradients still pass.
         const Value zeroed = constant(x[0], floats({3, 3}, {0, 0, 0, 0, 1, 0, 1, 1, 0}));
         return product(x[0] - constant(x[0], random_floats({3, 3}, 0, -0.8F, 0.8F)) * zeroed);
       }},
      {"cumulative_sum",
       {{2, 4, 3}},
       [](Inputs x) { return emit("cumulative_sum", {x[0]}, {{"axis", 1}}); }},
      {"fmod",
       {{5}, {5}},
       [](Inputs x) { return emit("fmod", {x[0] + 7, x[1] + 3}); },
       -0.1F,
       0.1F},
      scatter("scatter_set", {3, 0, 1}),
      scatter("scatter_add", {2, 0, 2}),
      {"take_wrapping",
       {{2, 3, 4}},
       [](Inputs x) {
         const Value positions = constant(x[0], integers({3}, {-1, 0, -3}));
         return emit("take", {transpose(x[0], {2, 1, 0}), positions}, {{"axis", 1}, {"wraps", 1}});
       }},
      {"top_indices",
       {{2, 3}},
       [](Inputs x) {
         const Value two = constant(x[0], Tensor::scalar<int64_t>(2));
         const Value spread = x[0] + constant(x[0], floats({3}, {0, 4, 2}));
         return take_along(x[0], emit("top_indices", {spread, two}, {{"axis", 1}, {"largest", 1}}),
                           1);
       }},
      {"matmul_f64",
       {{2, 3, 4}, {4, 5}},
       [](Inputs x) {
         return cast(matmul(cast(x[0], DType::F64), cast(x[1], DType::F64)), DType::F32);
       }},
      {"check_and_prefer",
       {{2, 3}},
       [](Inputs x) {
         const Value holds = max(x[0]) < 1;
         return emit("prefer", {emit("check", {square(x[0]), holds}, {{"message", "too large"}}),
                                holds, x[0] * x[0]});
       }},
  };
}

std::vector<OpCase> objective_cases() {
  return {
      unary("custom", [](Value x) { return call_op(Power{3}, x); }),
      unary("gradient", [](Value x) { return gradient(sin(x) * x, x); }),
      unary("second_gradient", [](Value x) { return gradient(gradient(tanh(x), x), x); }),
      unary("logsumexp", [](Value x) { return logsumexp(x, 1); }),
      unary("variance", [](Value x) { return variance(x, 0, true, 1); }),
      {"ctc",
       {{2, 5, 3}},
       [](Inputs x) {
         return Ctc{}.build(x[0], constant(x[0], integers({2, 2}, {1, 1, 2, -1}))).values;
       }},
  };
}

}  // namespace

std::vector<Tensor> OpCase::inputs() const {
  std::vector<Tensor> tensors;
  tensors.reserve(shapes.size());
  for (const Shape& shape : shapes)
    tensors.push_back(random_floats(shape, tensors.size(), low, high));
  return tensors;
}

std::vector<OpCase> op_cases() {
  std::vector<OpCase> cases;
  for (const auto family :
       {element_wise_cases, structure_cases, neural_cases, imported_cases, objective_cases}) {
    std::ranges::move(family(), std::back_inserter(cases));
  }
  return cases;
}

}  // namespace weft::test
