// weft's side of the suites that run a model from a file, which is named "model".
#include "bench/harness/serve.h"
#include "bench/settings.h"
#include "weft/graph/runtime/model.h"
#include "weft/serialization/model_file.h"

namespace weft::bench {
namespace {

NamedTensors inputs_of(const Model& model, const NamedTensors& arrays) {
  NamedTensors inputs;
  for (const NamedType& input : model.graph().inputs()) {
    inputs.set(input.name, arrays.at(input.name));
  }
  return inputs;
}

/// The same call again and again.
Contender call(const NamedTensors& arrays) {
  const Model model(load("model"), {.compile = compile_options(arrays)});
  const NamedTensors inputs = inputs_of(model, arrays);
  return {.run = [model, inputs] { model.run(inputs); }, .results = model.run(inputs)};
}

/// Each call takes as much of the inputs, which are [1, time], as the next of "lengths" says.
/// The first "checked" calls give the results.
Contender changing_lengths(const NamedTensors& arrays) {
  const Model model(load("model"));
  auto run = [model, whole = inputs_of(model, arrays), lengths = arrays.at("lengths"),
              next = int64_t{0}]() mutable {
    const auto length = lengths.rows(next, next + 1).item<int64_t>();
    ++next;
    NamedTensors inputs;
    for (const auto& [name, tensor] : whole) {
      inputs.set(name, tensor.reshape({tensor.shape()[1]}).rows(0, length).reshape({1, length}));
    }
    return model.run(inputs).begin()->tensor;
  };
  NamedTensors results;
  for (int64_t i = 0; i < arrays.at("checked").item<int64_t>(); ++i) {
    results.set(join_text("result", i), run());
  }
  return {.run = run, .results = results};
}

/// A call takes a "prompt" [1, time], and then the "tokens" [count, 1, 1] one by one.
Contender decode(const NamedTensors& arrays) {
  const auto run = [model = Model(load("model")), prompt = arrays.at("prompt"),
                    tokens = arrays.at("tokens")] {
    Runner runner(model);
    Tensor logits = runner.step(prompt);
    for (int64_t i = 0; i < tokens.shape()[0]; ++i)
      logits = runner.step(tokens.rows(i, i + 1).reshape({1, 1}));
    return logits;
  };
  return {.run = run, .results = {{"logits", run()}}};
}

Contender ask_about_bf16(const NamedTensors&) {
  return {.run = {}, .results = {{"answer", Tensor::scalar(has_native_bf16())}}};
}

}  // namespace
}  // namespace weft::bench

int main() {
  using namespace weft::bench;
  return serve({{"call", call},
                {"changing-lengths", changing_lengths},
                {"decode", decode},
                {"has-native-bf16", ask_about_bf16}});
}
