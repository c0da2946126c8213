// Cells of a user's own, and batches of sequences of different lengths.
#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// SimpleRnn, by hand.
CellStep elman(VertexContext& context, Value x, Value state) {
  return tanh(context.nest("input", Dense{3}, x) + context.nest("state", Dense{3}, state));
}

ComputationGraph over_masked_steps(const Vertex& layer) {
  GraphBuilder g;
  auto x = g.add("masked", Masked{}, g.input("x", {"batch", "time", 2}),
                 g.input("mask", {"batch", "time"}));
  return g.build({g.add("r", layer, x, g.input("start", {"batch", 3})), "r:last"});
}

TEST(RecurrentCell, GivesWhatTheBuiltInLayerDoesAtAnyLength) {
  const ComputationGraph own = over_masked_steps(RecurrentCell{3, elman});
  ComputationGraph built_in = over_masked_steps(SimpleRnn{3});
  built_in.set_weights({{"r.weight_ih_l0", own.weight("r.input.weight")},
                        {"r.bias_ih_l0", own.weight("r.input.bias")},
                        {"r.weight_hh_l0", own.weight("r.state.weight")},
                        {"r.bias_hh_l0", own.weight("r.state.bias")}});
  const ScratchFolder folder;
  save(own, folder / "cell.weft");
  for (const int64_t steps : {1, 6}) {
    const NamedTensors inputs = {{"x", random_floats({4, steps, 2})},
                                 {"mask", random_classes({4, steps}, 2).cast(DType::F32)},
                                 {"start", random_floats({4, 3}, 1)}};
    const NamedTensors expected = Model(built_in).run(inputs);
    EXPECT_EQ(difference(Model(own).run(inputs), expected), "");
    EXPECT_EQ(difference(Model(load(folder / "cell.weft")).run(inputs), expected), "");
    const TrainerOptions options = {.losses = {{"r:last", [](Value x) { return sin(x); }}}};
    EXPECT_EQ(difference(Trainer(own, options).gradients(inputs).inputs,
                         Trainer(built_in, options).gradients(inputs).inputs),
              "");
  }
}

TEST(RecurrentCell, GoesOnFromPieceToPiece) {
  GraphBuilder g;
  const auto add_up = [](VertexContext&, Value x, Value total) {
    return CellStep(total, total + x);
  };
  Runner runner(
      Model(g.build({g.add("r", RecurrentCell{1, add_up}, g.input("x", {"batch", "time", 1}))})));
  EXPECT_THAT(runner.step(floats({1, 2, 1}, {1, 2})).to_vector<float>(), ElementsAre(0, 1));
  EXPECT_THAT(runner.step(floats({1, 2, 1}, {4, 8})).to_vector<float>(), ElementsAre(3, 7));
}

TEST(RecurrentStates, OfTheWrongSizeAreRefused) {
  EXPECT_THAT(refusal([] { over_masked_steps(Gru{.units = 3, .layers = 2}); }),
              HasSubstr("the initial state 'hidden'"));
}

TEST(SequenceDataset, PadsAndMasksEachBatch) {
  SequenceDataset data({{.mask = "mask", .sequence = "x"}});
  data.add({{"x", floats({1}, {5})}},
           {{"steps", integers({1}, {7})}, {"one", Tensor::scalar(2.0F)}});
  data.add({{"x", floats({2}, {1, 2})}},
           {{"steps", integers({2}, {3, 4})}, {"one", Tensor::scalar(9.0F)}});
  const Batch batch = data.read(std::vector<int64_t>{1, 0}, Random(0));
  EXPECT_EQ(difference(batch.inputs, {{"x", floats({2, 2}, {1, 2, 5, 0})},
                                      {"mask", floats({2, 2}, {1, 1, 1, 0}).cast(DType::Bool)}}),
            "");
  EXPECT_EQ(difference(batch.labels,
                       {{"steps", integers({2, 2}, {3, 4, 7, -1})}, {"one", floats({2}, {9, 2})}}),
            "");
  EXPECT_THAT(refusal([&] { data.add({{"x", integers({1}, {1})}}); }),
              HasSubstr("example 2: 'x' is i64[1]"));
}

TEST(SequenceDataset, RefusesToPadAnInputWithoutAMask) {
  SequenceDataset data({{.mask = "mask", .sequence = "x"}});
  data.add({{"x", random_floats({2})}, {"y", random_floats({2})}});
  data.add({{"x", random_floats({3})}, {"y", random_floats({3})}});
  EXPECT_THAT(refusal([&] { data.add({{"x", random_floats({3})}, {"y", random_floats({4})}}); }),
              HasSubstr("'y' has 4 steps"));
}

TEST(SequenceDataset, FitBatchesLikeWithLikeAndTakesEachOnce) {
  SequenceDataset data({{.mask = "mask", .sequence = "x"}});
  double total = 0;
  for (int64_t row = 0; row < 203; ++row) {
    data.add({{"x", Tensor::full(DType::F32, {1 + row % 20}, 1)}});
    total += 1 + row % 20;
  }
  GraphBuilder g;
  const auto steps = [](Value x, Value) { return mean(sum(x, 1)); };
  const auto padded = [](Value x) { return mean(sum(ones_like(x), 1)); };
  const ComputationGraph graph = g.build({g.add("steps", steps, g.input("x", {"batch", "time"}),
                                                g.input("mask", {"batch", "time"}, DType::Bool)),
                                          g.add("padded", padded, "x")});
  std::vector<double> widths;
  const Listener note = {.on_step = [&](Trainer&, const StepReport& report) {
    widths.push_back(report.measures.at("loss/padded"));
  }};
  const Measures found = Trainer(graph, {.losses = {{"steps"}, {"padded"}}})
                             .fit(data, {.batch_size = 10, .listeners = {note}, .progress = false})
                             .epochs[0]
                             .measures;
  EXPECT_NEAR(found.at("loss/steps"), total / 203, 1e-4);
  // At random, a batch would be about 19 steps long.
  EXPECT_LT(found.at("loss/padded"), total / 203 + 1);
  EXPECT_FALSE(std::is_sorted(widths.begin(), widths.end() - 1));
}

}  // namespace
}  // namespace weft::test
