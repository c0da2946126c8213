// Imports ONNX models, and returns what they compute.
//
//   run FOLDER NAME...      FOLDER/NAME.onnx on the arrays "NAME RUN INPUT", for RUN 0 and 1. Gives
//                           "NAME RUN OUTPUT", or the text "NAME refusal". Each model also goes
//                           through a .weft file, which must change nothing.
//   check FOLDER NAME...    compares each one's gradients with differences, and gives only refusals
//   train FILE [WORD...]    the outputs, and one step of training in which the array "upstream" is
//                           the gradient of the output. The words are "lift" and "training_mode".
#include <algorithm>

#include "tests/conformance/driver.h"
#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/training/gradient_check.h"
#include "weft/ops/math.h"
#include "weft/ops/structure.h"
#include "weft/serialization/model_file.h"
#include "weft/serialization/onnx/onnx.h"

namespace weft::test {
namespace {

NamedTensors inputs_of(const ComputationGraph& graph, const NamedTensors& arrays,
                       const std::string& prefix = "") {
  NamedTensors inputs;
  for (const NamedType& input : graph.inputs())
    inputs.set(input.name, arrays.at(prefix + input.name));
  return inputs;
}

void add_all(NamedTensors& results, const std::string& prefix, const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) results.set(prefix + name, tensor);
}

void run_one(const std::string& folder, const std::string& name, const NamedTensors& arrays,
             NamedTensors& results) {
  const std::string stem = join_text(folder, '/', name);
  const Model model(load(stem + ".onnx"), {.threads = 1});
  save(model.graph(), stem + ".weft");
  const Model reloaded(load(stem + ".weft"), {.threads = 1});
  for (const int run : {0, 1}) {
    const std::string prefix = join_text(name, ' ', run, ' ');
    const NamedTensors inputs = inputs_of(model.graph(), arrays, prefix);
    add_all(results, prefix, (run == 0 ? model : reloaded).run(inputs));
  }
}

/// Weighs each element differently, whatever the output's shape.
struct Ripple {
  static LossTerms build(Value output, Value) {
    const Value row = reshape(output, {1, -1});
    return row * cos(cast(iota(size_of(row, 1)), DType::F32));
  }
};

void check_one(const std::string& folder, const std::string& name, const NamedTensors& arrays,
               NamedTensors&) {
  const ComputationGraph graph = load(join_text(folder, '/', name, ".onnx")).with_outputs({"y0"});
  const NamedTensors inputs = inputs_of(graph, arrays, name + " 0 ");
  const Batch batch(inputs, {{"", inputs.at(graph.inputs()[0].name)}});
  const GradientCheck check = check_gradients(graph, {.loss = Ripple{}, .threads = 1}, batch,
                                              {.tolerance = 0.03, .elements = 4});
  if (!check) throw Error(check.failures);
}

NamedTensors run_all(const Arguments& arguments, const NamedTensors& arrays) {
  NamedTensors results;
  for (const std::string& name : std::span(arguments).subspan(2)) {
    std::fprintf(stderr, "%s\n", name.c_str());  // Tells which one it was, after a crash.
    try {
      (arguments[0] == "run" ? run_one : check_one)(arguments[1], name, arrays, results);
    } catch (const Error& error) {
      const std::string_view text = error.what();
      results.set(name + " refusal",
                  Tensor::of({std::ssize(text)}, std::vector<uint8_t>(text.begin(), text.end())));
    }
  }
  return results;
}

NamedTensors train(const Arguments& arguments, const NamedTensors& arrays) {
  const auto says = [&](const char* word) { return std::ranges::count(arguments, word) > 0; };
  ComputationGraph graph = load_onnx(arguments[1], {.ignore_training_mode = says("training_mode")});
  if (says("lift")) graph = lift_batch(graph);
  const Batch batch(inputs_of(graph, arrays), {{"", arrays.at("upstream")}});
  NamedTensors results;
  add_all(results, "output ", Model(graph).run(batch.inputs));
  for (const std::string& name : graph.parameter_names())
    results.set("parameter " + name, graph.weight(name));
  Trainer trainer(graph, {.loss = Upstream{}});
  add_all(results, "gradient ", trainer.gradients(batch).parameters);
  trainer.step(batch);
  for (const std::string& name : graph.state_names())
    results.set("state " + name, trainer.graph().weight(name));
  return results;
}

NamedTensors compute(const Arguments& arguments, const NamedTensors& arrays) {
  return arguments.at(0) == "train" ? train(arguments, arrays) : run_all(arguments, arrays);
}

}  // namespace
}  // namespace weft::test

int main(int count, char** words) { return weft::test::drive(count, words, weft::test::compute); }
