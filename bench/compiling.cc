// weft's side of compiling.py.
#include <cstdint>

#include "bench/harness/serve.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/training/trainer.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/normalization.h"

namespace weft::bench {
namespace {

constexpr int64_t kRows = 8;
constexpr int64_t kWidth = 32;

/// As many vertices as the array "vertices" says, in residual blocks of four.
ComputationGraph deep_graph(const NamedTensors& arrays) {
  GraphBuilder g;
  auto x = g.input("input", {"batch", kWidth});
  for (int64_t block = 0; block < arrays.at("vertices").item<int64_t>() / 4; ++block) {
    x = g.block(join_text("block", block), [&](GraphBuilder&) {
      auto y = g.add("up", Dense{.units = 2 * kWidth, .activation = Activation::Relu}, x);
      y = g.add("down", Dense{.units = kWidth}, y);
      y = g.add("sum", ElementWiseVertex{ElementWiseVertex::Op::Add}, x, y);
      return g.add("norm", LayerNorm{}, y);
    });
  }
  return g.build({x});
}

Contender inference(const NamedTensors& arrays) {
  const NamedTensors inputs = {{"input", Tensor::zeros(DType::F32, {kRows, kWidth})}};
  return {[graph = deep_graph(arrays), inputs] { Model(graph).explain(inputs); }, {}};
}

Contender training(const NamedTensors& arrays) {
  const Batch batch(Tensor::zeros(DType::F32, {kRows, kWidth}), Tensor::zeros(DType::I64, {kRows}));
  const TrainerOptions options{.loss = CrossEntropy{}, .updater = AdamW{}};
  return {[graph = deep_graph(arrays), batch, options] { Trainer(graph, options).explain(batch); },
          {}};
}

}  // namespace
}  // namespace weft::bench

int main() {
  using namespace weft::bench;
  return serve({{"inference", inference}, {"training", training}});
}
