// What a Service may join, and CancelScope. tests/concurrency has the callers that come together.
#include <gmock/gmock.h>

#include "weft/tools/tasks/serving/independence.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

ComputationGraph graph_of(const Vertex& vertex, const Sizes& sizes = {"batch", 4}) {
  GraphBuilder g;
  return g.build({g.add("y", vertex, g.input("x", sizes))});
}

bool may_join(const ComputationGraph& graph) { return tasks::has_independent_rows(Model(graph)); }

TEST(Service, JoinsRowsThatAreTreatedApart) {
  EXPECT_TRUE(may_join(graph_of(Dense{3})));
  EXPECT_TRUE(may_join(graph_of(BatchNorm{})));
  EXPECT_TRUE(may_join(graph_of(Conv2d{2, 3}, {"batch", 1, 5, 5})));
  EXPECT_TRUE(may_join(graph_of(Lstm{3}, {"batch", "time", 4})));
  EXPECT_TRUE(may_join(graph_of(TransformerBlock{.heads = 2, .hidden = 8}, {"batch", "time", 4})));
}

TEST(Service, JoinsNoRowsThatCouldAffectEachOther) {
  EXPECT_FALSE(may_join(graph_of([](Value x) { return softmax(x, 0); })));
  EXPECT_FALSE(may_join(graph_of([](Value x) { return flip(x, 0); })));
  EXPECT_FALSE(may_join(graph_of([](Value x) { return x - mean(x, {0}); })));
  // No made-up input would show this one.
  EXPECT_FALSE(may_join(graph_of([](Value x) { return where(sum(x, {0}) > 1e6, x * 0, x); })));
  EXPECT_FALSE(may_join(graph_of(Dense{3}, {2, 4})));
  EXPECT_FALSE(may_join(quantize(graph_of(Dense{64}, {"batch", 64}))));
}

TEST(CancelScope, StopsModelsAndTrainersAndLeavesThemUsable) {
  const ComputationGraph graph = graph_of(Dense{1});
  const Model model(graph);
  Trainer trainer(graph, {.loss = MeanSquaredError{}});
  const Tensor x = Tensor::full(DType::F32, {8, 4}, 1);
  const Dataset data(x, Tensor::zeros(DType::F32, {8, 1}));
  const FitOptions options = {.batch_size = 1, .progress = false};
  {
    // The function may use weft itself.
    const CancelScope outer([&] { return model.run(x).rank() == 2 && trainer.num_steps() == 3; });
    const CancelScope inner([] { return false; });
    EXPECT_THROW(trainer.fit(data, options), Cancelled);
    EXPECT_THROW(trainer.evaluate(data), Cancelled);
    EXPECT_THROW(model.run(x), Cancelled);
  }
  EXPECT_EQ(trainer.num_steps(), 3);
  trainer.fit(data, options);
  EXPECT_EQ(trainer.num_steps(), 8);
}

}  // namespace
}  // namespace weft::test
