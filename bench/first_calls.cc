// weft's side of first_calls.py. Each workload does its work twice at each of the "lengths".
#include <array>
#include <functional>
#include <memory>

#include "bench/harness/serve.h"
#include "bench/models.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/training/trainer.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/serialization/model_file.h"

namespace weft::bench {
namespace {

/// The start of the arrays [batch, time, ...] that the graph takes.
NamedTensors cut(const ComputationGraph& graph, const NamedTensors& arrays, int64_t length) {
  NamedTensors inputs;
  for (const NamedType& input : graph.inputs()) {
    const Tensor& whole = arrays.at(input.name);
    const AxisVector swap = whole.rank() == 2 ? AxisVector{1, 0} : AxisVector{1, 0, 2};
    inputs.set(input.name, whole.transpose(swap).rows(0, length).transpose(swap).clone());
  }
  return inputs;
}

/// The inputs are made beforehand, so that only `work` is timed.
Contender twice(const ComputationGraph& graph, const NamedTensors& arrays,
                const std::function<void(const NamedTensors&)>& work) {
  std::vector<NamedTensors> inputs;
  for (const int64_t length : arrays.at("lengths").values<int64_t>())
    inputs.push_back(cut(graph, arrays, length));
  return {[inputs, work, calls = size_t{0}]() mutable { work(inputs.at(calls++ / 2)); }, {}};
}

Contender call(const NamedTensors& arrays) {
  const Model model(load("model"));
  return twice(model.graph(), arrays, [model](const NamedTensors& inputs) { model.run(inputs); });
}

/// The second runner follows the first, through plans that are then known.
Contender decode(const NamedTensors& arrays) {
  const Model model(load("model"));
  const auto runners =
      std::make_shared<std::array<Runner, 2>>(std::array{Runner(model), Runner(model)});
  for (Runner& runner : *runners) runner.step(arrays.at("prompt"));
  return {[runners, token = arrays.at("token"), calls = size_t{0}]() mutable {
            (*runners)[calls++ % 2].step(token);
          },
          {}};
}

Contender train(const ComputationGraph& graph, const NamedTensors& arrays) {
  const auto trainer =
      std::make_shared<Trainer>(graph, TrainerOptions{.loss = CrossEntropy{}, .updater = AdamW{}});
  return twice(graph, arrays, [trainer, labels = arrays.at("labels")](const NamedTensors& inputs) {
    trainer->step(Batch(inputs, {{"logits", labels}}));
  });
}

ComputationGraph masked_lstm() {
  GraphBuilder g;
  const auto steps = g.input("input", {"batch", "time", 128});
  const auto masked = g.add("masked", Masked{}, steps, g.input("mask", {"batch", "time"}));
  g.add("lstm", Lstm{.units = 256, .layers = 2}, masked);
  return g.build({g.add("logits", Dense{.units = 10}, "lstm:last")});
}

}  // namespace
}  // namespace weft::bench

int main() {
  using namespace weft::bench;
  using weft::NamedTensors;
  return serve({{"call", call},
                {"decode", decode},
                {"transformer", [](const NamedTensors& x) { return train(transformer(), x); }},
                {"lstm", [](const NamedTensors& x) { return train(masked_lstm(), x); }}});
}
