// Works on ONNX files.
//
//   run MODEL                   gives "outputN NAME" for the arrays "inputN NAME"
//   gradients MODEL held|batch  for its inputs and "upstream", by those statistics of batch norms
//   decode MODEL                gives the logits of each step for "prompt", and then for "tokens"
//   again FOLDER OPSET nodes|ops MODEL...   exports the Nth as FOLDER/N.onnx
//
// For a model that is refused, `again` leaves the message in N.import or N.export.
#include <fstream>
#include <map>

#include "tests/conformance/driver.h"
#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"
#include "weft/serialization/onnx/export/save.h"
#include "weft/serialization/onnx/export/vertices.h"
#include "weft/serialization/onnx/onnx.h"

namespace weft::test {
namespace {

NamedTensors run_samples(const ComputationGraph& graph, const NamedTensors& arrays) {
  constexpr size_t kPrefix = std::string_view("input").size();
  std::map<std::string, NamedTensors> samples;
  for (const auto& [key, tensor] : arrays) {
    const size_t space = key.find(' ');
    samples[key.substr(kPrefix, space - kPrefix)].set(key.substr(space + 1), tensor);
  }
  const Model model(graph);
  NamedTensors results;
  for (const auto& [number, inputs] : samples) {
    for (const auto& [name, tensor] : model.run(inputs))
      results.set(join_text("output", number, ' ', name), tensor);
  }
  return results;
}

NamedTensors gradients(ComputationGraph graph, bool holds_statistics, const NamedTensors& arrays) {
  if (holds_statistics) graph.hold_statistics();
  Batch batch;
  for (const auto& [name, tensor] : arrays) {
    if (name != "upstream") batch.inputs.set(name, tensor);
  }
  batch.labels.set(graph.outputs()[0].name, arrays.at("upstream"));
  return Trainer(graph, {.loss = Upstream{}, .updater = NoUpdate{}}).gradients(batch).parameters;
}

NamedTensors decode(const ComputationGraph& graph, const NamedTensors& arrays) {
  Runner runner{Model(graph)};
  NamedTensors logits = {{"0", runner.step(arrays.at("prompt"))}};
  for (const int64_t token : arrays.at("tokens").values<int64_t>())
    logits.set(join_text(logits.size()), runner.step(Tensor::of<int64_t>({1, 1}, {token})));
  return logits;
}

void export_again(const std::string& model, const std::string& stem, int opset, bool from_ops) {
  using namespace internal::exporting;
  std::string stage = ".import";
  try {
    const ComputationGraph graph = load_onnx(model);
    stage = ".export";
    if (from_ops) {
      save_draft(draft_of(graph, opset, true), {}, stem + ".onnx",
                 OnnxSaveOptions().external_data_above);
    } else {
      save_onnx(graph, stem + ".onnx", {.opset = opset});
    }
  } catch (const Error& error) {
    std::ofstream(stem + stage) << error.what();
  }
}

NamedTensors compute(const Arguments& arguments, const NamedTensors& arrays) {
  if (arguments.at(0) == "run") return run_samples(load_onnx(arguments.at(1)), arrays);
  if (arguments[0] == "decode") return decode(load_onnx(arguments.at(1)), arrays);
  if (arguments[0] == "gradients")
    return gradients(load_onnx(arguments.at(1)), arguments.at(2) == "held", arrays);
  for (size_t i = 4; i < arguments.size(); ++i) {
    export_again(arguments[i], join_text(arguments[1], '/', i - 4), std::stoi(arguments[2]),
                 arguments[3] == "ops");
  }
  return {};
}

}  // namespace
}  // namespace weft::test

int main(int count, char** words) { return weft::test::drive(count, words, weft::test::compute); }
