// Exports graphs, and returns their inputs and results for ONNX Runtime to be compared with.
//
//   vertex FOLDER NAME OPSET...         a case of tests/support/vertex_cases.h, with open sizes
//   windows FOLDER SIZES OPSET...       every kind of window, on "open" or "fixed" sizes
//   formulas FOLDER TYPE OPSET...       ops that no built-in vertex uses, on that element type
//
// Each writes FOLDER/OPSET.onnx as `save_onnx` does, and FOLDER/OPSET-ops.onnx from the ops alone.
#include <algorithm>

#include "tests/conformance/driver.h"
#include "tests/support/graphs.h"
#include "tests/support/vertex_cases.h"
#include "weft/serialization/onnx/export/save.h"
#include "weft/serialization/onnx/export/vertices.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

struct Trial {
  ComputationGraph graph;
  std::vector<NamedTensors> samples;
};

/// Its masks have gaps anywhere, and leave nothing of the last example.
NamedTensors larger_inputs(VertexCase chosen, const std::vector<int>& open_axes) {
  for (Shape& shape : chosen.shapes) {
    for (const int axis : open_axes) {
      if (axis < shape.rank() && shape[axis] > 1 &&
          (axis == 0 || shape.rank() > 2 || chosen.masked))
        shape = shape.with_size(axis, axis == 0 ? 2 * shape[0] : shape[axis] + 1);
    }
  }
  NamedTensors inputs = chosen.inputs();
  if (chosen.masked) {
    Tensor mask = random_classes(inputs.at("mask").shape(), 3).cast(DType::Bool);
    mask.rows(mask.shape()[0] - 1, mask.shape()[0]).copy_from(Tensor::scalar(false));
    inputs.set("mask", mask);
  }
  return inputs;
}

Trial vertex_trial(const std::string& name) {
  const VertexCase& chosen = *std::ranges::find(vertex_cases(), name, &VertexCase::name);
  const bool needs_its_sizes = name == "reshape" || name == "space_to_depth";
  const std::vector<int> open_axes = needs_its_sizes               ? std::vector{0}
                                     : chosen.shapes[0].rank() > 3 ? std::vector{0, 2, 3, 4}
                                                                   : std::vector{0, 1};
  const NamedTensors first = chosen.inputs();
  const NamedTensors second = larger_inputs(chosen, open_axes);
  GraphBuilder g(chosen.graph());
  for (const auto& [input, tensor] : first) {
    Sizes sizes = TensorType::of(tensor).sizes;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if (tensor.shape()[axis] != second.at(input).shape()[axis])
        sizes[axis] = axis == 0 ? "batch" : join_text("size", tensor.shape()[axis]);
    }
    g.remove(input);
    g.input(input, sizes, tensor.dtype());
  }
  const ComputationGraph opened = g.build({"v"});
  std::vector<std::string> outputs;
  for (const NamedType& output : opened.node("v").outputs) outputs.push_back(output.name);
  return {g.build(outputs), {first, second}};
}

std::vector<std::pair<std::string, Formula>> slidings(int64_t kernel, const Window& window,
                                                      bool with_dilated_average) {
  const auto weight = [=](Value x) { return constant(x, random_floats({2, 2, kernel})); };
  std::vector<std::pair<std::string, Formula>> all = {
      {"convolve", {[=](Inputs x) { return convolve(x[0], weight(x[0]), {}, window); }}},
      {"transposed",
       {[=](Inputs x) { return convolve_transposed(x[0], weight(x[0]), {}, window); }}}};
  for (const bool ceil : {false, true}) {
    all.push_back({join_text("max ceil=", ceil),
                   {[=](Inputs x) { return max_pool(x[0], kernel, window, ceil); }}});
    if (window.dilation.values[0] > 1 && !with_dilated_average) continue;
    for (const bool counts : {false, true}) {
      all.push_back({join_text("average ceil=", ceil, " counts=", counts),
                     {[=](Inputs x) { return average_pool(x[0], kernel, window, ceil, counts); }}});
    }
  }
  return all;
}

Trial windows_trial(bool is_open, int opset) {
  const std::vector<Padding> paddings = {
      Padding::Valid, 1, Padding::uneven(0, 2), Padding::Same, Padding::SameLower, Padding::Causal};
  GraphBuilder g;
  g.input("x", {2, 2, is_open ? Size("length") : Size(10)});
  std::vector<std::string> outputs;
  for (size_t i = 0; i < 3 * 3 * 2 * paddings.size(); ++i) {
    const int64_t kernel = 1 + i % 3;
    const int64_t stride = 1 + i / 3 % 3;
    const int64_t dilation = 1 + i / 9 % 2;
    for (const auto& [kind, formula] :
         slidings(kernel, {stride, paddings[i / 18], dilation}, opset >= 19)) {
      try {
        graph_of(formula, {random_floats({2, 2, 10})});
      } catch (const InvalidArgument&) {
        continue;  // Not every padding suits every window.
      }
      outputs.push_back(g.add(join_text(kind, " kernel=", kernel, " stride=", stride,
                                        " dilation=", dilation, " padding=", i / 18),
                              formula, "x"));
    }
  }
  Trial trial{g.build(outputs)};
  for (int64_t length = 10; length <= (is_open ? 12 : 10); ++length)
    trial.samples.push_back({{"x", random_floats({2, 2, length})}});
  return trial;
}

using Formulas = std::vector<std::pair<std::string, std::function<Value(Value a, Value b)>>>;

Formulas formulas_for(DType dtype) {
  using V = Value;
  Formulas all = {
      {"arithmetic", [](V a, V b) { return (a - b) * square(a) + a / b; }},
      {"extremes", [](V a, V b) { return minimum(a, b) + maximum(relu(a), b); }},
      {"choice", [](V a, V b) { return where((a <= b) | not_equal(a, 3), a, abs(b)); }},
      {"reduced", [](V a, V b) { return sum(a, {0}) + max(b, {0}) + min(a, {-2}); }},
      {"moved", [](V a, V) { return pad(flip(slice(a, 1, 1, kToEnd, 2), 0), {1, 0}, {0, 2}, 5); }},
      {"halves", [](V a, V) { return split(a, -1, 2)[1]; }},
      {"regrouped", [](V a, V) { return reshape(a, {2, size_of(a, 0), 3}); }},
      {"nothing", [](V a, V) { return reshape(slice(a, 1, 0, 0), {0, 4}); }},
  };
  if (dtype != DType::F32) return all;
  const Formulas of_floats = {
      {"near zero", [](V a, V b) { return expm1(a * 1e-9) * 1e9 + log1p(b * 1e-9) * 1e9; }},
      {"far from zero", [](V a, V b) { return expm1(a) + log1p(b); }},
      {"rounded", [](V a, V) { return floor(a) + ceil(a) * round(a) + sign(a); }},
      {"softmax", [](V a, V b) { return softmax(a, 0) + log_softmax(b, 0); }},
      {"clipped", [](V a, V) { return clip(a, 2, 7); }},
      {"batch statistics", [](V a, V b) {
         const Value row = sum(b, {0});
         const auto [result, running] = batch_norm_training(a, row, row, {row, row}, 0.1, 1e-5);
         return result + running.mean + running.variance;
       }}};
  all.insert(all.end(), of_floats.begin(), of_floats.end());
  return all;
}

Trial formulas_trial(DType dtype) {
  GraphBuilder g;
  std::vector<std::string> outputs;
  g.input("0", {"batch", 6}, dtype);
  g.input("1", {"batch", 6}, dtype);
  for (const auto& [name, compute] : formulas_for(dtype)) {
    const Formula formula{[of = compute](Inputs x) { return of(x[0], x[1]); }};
    outputs.push_back(g.add(name, formula, "0", "1"));
  }
  Trial trial{g.build(outputs)};
  for (const int64_t batch : {1, 4}) {
    trial.samples.push_back(numbered({random_floats({batch, 6}, 1, -9, 9).cast(dtype),
                                      random_floats({batch, 6}, 2, 1, 9).cast(dtype)}));
  }
  return trial;
}

NamedTensors compute(const Arguments& arguments, const NamedTensors&) {
  NamedTensors results;
  const std::string& choice = arguments.at(2);
  const Trial trial = arguments[0] == "vertex" ? vertex_trial(choice)
                      : arguments[0] == "windows"
                          ? windows_trial(choice == "open", std::stoi(arguments.at(3)))
                          : formulas_trial(parse_dtype(choice));
  for (const std::string& opset : std::span(arguments).subspan(3)) {
    const std::string stem = join_text(arguments[1], '/', opset);
    save_onnx(trial.graph, stem + ".onnx", {.opset = std::stoi(opset)});
    internal::exporting::save_draft(
        internal::exporting::draft_of(trial.graph, std::stoi(opset), true), {}, stem + "-ops.onnx",
        OnnxSaveOptions().external_data_above);
  }
  const Model model(trial.graph);
  for (size_t i = 0; i < trial.samples.size(); ++i) {
    for (const auto& [name, tensor] : trial.samples[i])
      results.set(join_text("input", i, ' ', name), tensor);
    for (const auto& [name, tensor] : model.run(trial.samples[i]))
      results.set(join_text("output", i, ' ', name), tensor);
  }
  for (const auto& [name, tensor] : trial.graph.weights()) results.set("weight " + name, tensor);
  return results;
}

}  // namespace
}  // namespace weft::test

int main(int count, char** words) { return weft::test::drive(count, words, weft::test::compute); }
