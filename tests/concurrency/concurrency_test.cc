// Many callers at once, whose kernels run on several threads. `tools/dev sanitize` runs these under
// TSan.
#include <latch>
#include <thread>

#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "weft/graph/runtime/model.h"
#include "weft/ops/control.h"
#include "weft/ops/math.h"
#include "weft/ops/selection.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

constexpr int kThreads = 8;

/// `compute(0)`, `compute(1)` and so on, started together, must give the bits that they give alone.
void expect_same_as_serial(const std::function<std::vector<Tensor>(int)>& compute) {
  std::vector<std::vector<Tensor>> results(kThreads);
  {
    std::latch start(kThreads);
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        start.arrive_and_wait();
        results[thread] = compute(thread);
      });
    }
  }
  for (int thread = 0; thread < kThreads; ++thread)
    EXPECT_EQ(difference(numbered(results[thread]), numbered(compute(thread)), 0), "") << thread;
}

/// With so few plans, they are dropped while other threads still run them.
void expect_one_model_serves_all(const ComputationGraph& graph, const CompileOptions& options,
                                 const std::function<Batch(int size, uint64_t seed)>& batch) {
  const Model model(graph, {.threads = 3, .max_plans = 3, .compile = options});
  expect_same_as_serial([&](int thread) {
    std::vector<Tensor> outputs(12);
    for (int call = 0; call < std::ssize(outputs); ++call)
      outputs[call] = model.run(batch(1 + (thread + call / 3) % 5, thread).inputs.begin()->tensor);
    return outputs;
  });
}

TEST(Concurrency, OneModelServesPicturesOfMixedSizes) {
  for (const Kernels kernels : {Kernels::Own, Kernels::OneDnn}) {
    expect_one_model_serves_all(
        picture_network(), {.kernels = kernels},
        [](int size, uint64_t seed) { return pictures(size, 6 + size, 8, seed); });
  }
}

TEST(Concurrency, OneModelServesSequencesOfMixedLengths) {
  expect_one_model_serves_all(sequence_network(), {},
                              [](int size, uint64_t seed) { return sequences(2, size, seed); });
}

TEST(Concurrency, OneModelServesSizesThatTheDataDecides) {
  const Formula halved_and_selected{[](Inputs x) {
    const Value small =
        while_loop(9, max(x[0]) > 0.1, {x[0]}, [](Value, const std::vector<Value>& carried) {
          return LoopRound{max(carried[0]) > 0.2, {carried[0] / 2}};
        })[0];
    return compress(small, small > 0, 0);
  }};
  GraphBuilder g;
  expect_one_model_serves_all(g.build({g.add("y", halved_and_selected, g.input("x", {"n"}))}), {},
                              [](int size, uint64_t seed) {
                                return Batch(random_floats({4 * size}, seed),
                                             random_floats({4 * size}));
                              });
}

TEST(Concurrency, LargeKernelsShareTheirWork) {
  for (const auto& [graph, batch] : {std::pair(picture_network(), pictures(8, 32, 32)),
                                     std::pair(sequence_network(), sequences(64, 8))}) {
    Trainer one(graph, {.loss = CrossEntropy{}, .threads = 1});
    Trainer four(graph, {.loss = CrossEntropy{}, .threads = 4});
    for (int step = 0; step < 2; ++step) EXPECT_NEAR(four.step(batch), one.step(batch), 1e-4);
  }
}

TEST(Concurrency, TrainersShareTheGraphThatTheyStartFrom) {
  const ComputationGraph graph = picture_network();
  expect_same_as_serial([&](int thread) {
    Trainer trainer(graph, {.loss = CrossEntropy{}, .updater = AdamW{}, .threads = 3});
    std::vector<Tensor> losses(3);
    for (Tensor& loss : losses) loss = Tensor::scalar(trainer.step(pictures(4, 8, 8, thread)));
    return losses;
  });
}

TEST(Concurrency, ThreadsSaveAndLoadOneGraphInBothFormats) {
  const ComputationGraph graph = picture_network();
  const ScratchFolder folder;
  expect_same_as_serial([&](int thread) {
    // Half of them share each file, which is always whole.
    const auto path = folder / (thread % 2 == 0 ? "model.weft" : "model.onnx");
    save(graph, path);
    return std::vector{
        Model(load(path), {.threads = 3}).run(pictures(2, 8, 8).inputs.begin()->tensor)};
  });
}

}  // namespace
}  // namespace weft::test
