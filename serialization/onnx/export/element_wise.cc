// Arithmetic, comparisons, logic and activations.
#include <numbers>

#include "weft/serialization/onnx/export/translator.h"
#include "weft/serialization/onnx/import/element_type.h"

namespace weft::internal::exporting {
namespace {

using Formula = std::function<Wire(Writer& out, const Wires& x)>;

/// Computes in the widened type. Narrowing the result wraps integers, as weft's arithmetic does.
Rule wide(Formula formula) {
  return [formula = std::move(formula)](const Call& call) {
    Wires inputs;
    for (const Wire input : call.inputs)
      inputs.push_back(call.out.cast(input, widened(input.dtype)));
    return Wires{call.out.cast(formula(call.out, inputs), call.results[0].dtype)};
  };
}

Rule plain(std::string_view type) {
  return wide([type](Writer& out, const Wires& x) { return out.node(type, x); });
}

/// For an op that leaves integers as they are.
Rule rounding(std::string_view type) {
  return [rule = plain(type)](const Call& call) {
    return is_floating(call.inputs[0].dtype) ? rule(call) : call.inputs;
  };
}

/// For an op whose bits are the same for signed and unsigned integers.
Rule modular(std::string_view type) {
  return wide([type](Writer& out, Wires x) {
    for (Wire& input : x) input = out.cast(input, carrier(input.dtype));
    return out.node(type, x);
  });
}

Rule logical(std::string_view type) {
  return [type](const Call& call) {
    const bool on_bits = call.type().dtype != DType::Bool;
    return Wires{call.out.node(join_text(on_bits ? "Bitwise" : "", type), call.inputs)};
  };
}

Wire equal(Writer& out, const Wires& x) { return out.test("Equal", x); }

Wire less_equal(Writer& out, const Wires& x) {
  if (out.opset() >= 12) return out.test("LessOrEqual", x);
  return out.node("Or", {out.test("Less", x), equal(out, x)});
}

Wire extreme(Writer& out, std::string_view type, const Wires& x) {
  if (out.opset() >= 12 || is_floating(x[0].dtype)) return out.node(type, x);
  return out.where(out.test(type == "Min" ? "Less" : "Greater", x), x[0], x[1]);
}

Wire relu(Writer& out, const Wires& x) {
  if (is_floating(x[0].dtype)) return out.node("Relu", x);
  return extreme(out, "Max", {x[0], out.number(0, x[0].dtype)});
}

/// tanh(x / 2) (exp(x) + 1), which unlike exp(x) - 1 keeps its digits near zero.
Wire expm1(Writer& out, const Wires& x) {
  const Wire half = out.node("Mul", {x[0], out.number(0.5, x[0].dtype)});
  return out.node("Mul", {out.node("Tanh", {half}),
                          out.node("Add", {out.node("Exp", x), out.number(1, x[0].dtype)})});
}

/// log(1 + x), corrected by how far the sum was rounded.
Wire log1p(Writer& out, const Wires& x) {
  const Wire one = out.number(1, x[0].dtype);
  const Wire sum = out.node("Add", {x[0], one});
  const Wire added = out.node("Sub", {sum, one});
  const Wire rough = out.node("Log", {sum});
  const Wire corrected = out.node("Mul", {rough, out.node("Div", {x[0], added})});
  return out.where(equal(out, {added, x[0]}), rough,
                   out.where(equal(out, {sum, one}), x[0], corrected));
}

/// Before opset 20, in the form that runtimes recognise and fuse.
Wire gelu(Writer& out, const Wires& x) {
  if (out.opset() >= 20) return out.node("Gelu", x);
  const DType dtype = x[0].dtype;
  const Wire erf =
      out.node("Erf", {out.node("Div", {x[0], out.number(std::numbers::sqrt2, dtype)})});
  const Wire doubled = out.node("Mul", {x[0], out.node("Add", {erf, out.number(1, dtype)})});
  return out.node("Mul", {doubled, out.number(0.5, dtype)});
}

Wire gelu_tanh(Writer& out, const Wires& x) {
  if (out.opset() >= 20) return out.node("Gelu", x, {{"approximate", "tanh"}});
  const auto times = [&](Wire y, double factor) {
    return out.node("Mul", {y, out.number(factor, y.dtype)});
  };
  const Wire cube = out.node("Mul", {out.node("Mul", {x[0], x[0]}), x[0]});
  const Wire sum = out.node("Add", {x[0], times(cube, 0.044715)});
  const Wire tanh = out.node("Tanh", {times(sum, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  return out.node("Mul", {times(x[0], 0.5), out.node("Add", {tanh, out.number(1, x[0].dtype)})});
}

Wire swish(Writer& out, const Wires& x) { return out.node("Mul", {x[0], out.node("Sigmoid", x)}); }

Wires hard_swish(const Call& call) {
  const bool has_operator = call.out.opset() >= 14 && call.inputs[0].dtype != DType::F64;
  return has_operator ? plain("HardSwish")(call) : by_decomposition(call);
}

Wires bit_cast(const Call& call) {
  const Wire x = call.inputs[0];
  const DType dtype = call.results[0].dtype;
  if (x.dtype == dtype || (is_integer(x.dtype) && is_integer(dtype)))
    return {call.out.cast(x, dtype)};
  return {call.out.node("BitCast", {x}, {{"to", dtype_to_onnx(dtype)}}, dtype)};
}

/// The runtime that loads it has its own seed.
Wires random_uniform(const Call& call) {
  Writer& out = call.out;
  const Wire drawn = out.wire(DType::F32, {"random"});
  out.append({"RandomUniformLike",
              {out.node("ConstantOfShape", {call.inputs[1]}, {}, DType::F32)},
              {},
              {drawn}});
  return {drawn};
}

}  // namespace

Rules element_wise_rules() {
  using X = const Wires&;
  return {
      {"negate", modular("Neg")},
      {"abs", plain("Abs")},
      {"sign", plain("Sign")},
      {"square", wide([](Writer& out, X x) { return out.node("Mul", {x[0], x[0]}); })},
      {"sqrt", plain("Sqrt")},
      {"floor", rounding("Floor")},
      {"ceil", rounding("Ceil")},
      {"round", rounding("Round")},
      {"exp", plain("Exp")},
      {"expm1", wide(expm1)},
      {"log", plain("Log")},
      {"log1p", wide(log1p)},
      {"erf", plain("Erf")},
      {"sin", plain("Sin")},
      {"cos", plain("Cos")},
      {"tan", plain("Tan")},
      {"asin", plain("Asin")},
      {"acos", plain("Acos")},
      {"atan", plain("Atan")},
      {"sinh", plain("Sinh")},
      {"cosh", plain("Cosh")},
      {"tanh", plain("Tanh")},
      {"asinh", plain("Asinh")},
      {"acosh", plain("Acosh")},
      {"atanh", plain("Atanh")},
      {"softplus", plain("Softplus")},
      {"sigmoid", plain("Sigmoid")},
      {"relu", wide(relu)},
      {"gelu", wide(gelu)},
      {"gelu_tanh", wide(gelu_tanh)},
      {"swish", wide(swish)},
      {"hard_swish", hard_swish},
      {"relu6", wide([](Writer& out, X x) {
         return out.node("Clip", {x[0], out.number(0, x[0].dtype), out.number(6, x[0].dtype)});
       })},
      {"add", modular("Add")},
      {"subtract", modular("Sub")},
      {"multiply", modular("Mul")},
      {"divide", plain("Div")},
      {"fmod", wide([](Writer& out, X x) { return out.node("Mod", x, {{"fmod", 1}}); })},
      {"pow", modular("Pow")},
      {"minimum", wide([](Writer& out, X x) { return extreme(out, "Min", x); })},
      {"maximum", wide([](Writer& out, X x) { return extreme(out, "Max", x); })},
      {"equal", wide(equal)},
      {"not_equal", wide([](Writer& out, X x) { return out.node("Not", {equal(out, x)}); })},
      {"less", wide([](Writer& out, X x) { return out.test("Less", x); })},
      {"less_equal", wide(less_equal)},
      {"not", logical("Not")},
      {"and", logical("And")},
      {"or", logical("Or")},
      {"xor", logical("Xor")},
      {"where",
       [](const Call& call) {
         return Wires{call.out.where(call.inputs[0], call.inputs[1], call.inputs[2])};
       }},
      {"cast",
       [](const Call& call) {
         return Wires{call.out.cast(call.inputs[0], call.results[0].dtype)};
       }},
      {"bit_cast", bit_cast},
      {"random_uniform", random_uniform},
  };
}

}  // namespace weft::internal::exporting
