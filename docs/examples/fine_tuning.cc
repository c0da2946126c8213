// Gives a saved network a new head, trains only that, and resumes the run after an interruption.
#include <filesystem>
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

void save_pretrained() {
  GraphBuilder g;
  auto x = g.add("body.dense", Dense{16}, g.input("x", {"batch", 4}));
  x = g.add("body.norm", BatchNorm{.activation = Activation::Relu}, x);
  save(g.build({g.add("logits", Dense{10}, x)}), "pretrained.weft");
}

ComputationGraph with_new_head() {
  GraphBuilder edit(load("pretrained.weft"));
  edit.replace("logits", Dense{.units = 3});
  ComputationGraph graph = edit.build({"logits"});
  graph.freeze("body.*");
  return graph;
}

/// Goes on from the checkpoint, if there is one.
Trainer train(const DataSource& data, const Listener& interruption) {
  Trainer trainer(with_new_head(), {.loss = CrossEntropy{}, .updater = Adam{1e-2}});
  if (std::filesystem::exists("run.weft")) trainer.restore(load_checkpoint("run.weft"));
  trainer.fit(data, {.epochs = 3, .listeners = {checkpoint_listener("run.weft", 2), interruption}});
  return trainer;
}

}  // namespace

int main() {
  save_pretrained();
  Tensor features = Tensor::zeros(DType::F32, {160, 4});
  Random(1).fill_uniform(features.mutable_values<float>(), 0, 3);
  const Dataset data(features,
                     features.transpose({1, 0}).rows(0, 1).reshape({160}).cast(DType::I64));

  std::filesystem::remove("run.weft");
  const ComputationGraph unbroken = train(data, {}).graph();

  std::filesystem::remove("run.weft");
  train(data, {.on_step = [](Trainer& trainer, const StepReport& report) {
          if (report.step == 8) trainer.cancel();
        }});
  const ComputationGraph resumed = train(data, {}).graph();

  std::cout << resumed.summary();
  return identical(resumed.weight("logits.weight"), unbroken.weight("logits.weight")) ? 0 : 1;
}
