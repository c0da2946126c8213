// What a long-lived program pays for holding a model.
#include <chrono>
#include <thread>

#include <gtest/gtest.h>

#include "tests/endurance/measures.h"
#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/dense.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

/// Calls `call(i)` for each i, and returns the growth in MiB over the part after `settled`.
double growth_after(int settled, int count, const std::function<void(int)>& call) {
  const double start = resident_memory();
  for (int i = 0; i < settled; ++i) call(i);
  const double level = resident_memory();
  for (int i = settled; i < count; ++i) call(i);
  shown(join_text("growth over the first ", settled), level - start, "MiB");
  return shown(join_text("growth from there to ", count), resident_memory() - level, "MiB");
}

TEST(Memory, IsFlatOverAMillionCalls) {
  const Model model(picture_network(), {.threads = 1});
  const Batch batches[] = {pictures(1, 2, 2), pictures(2, 2, 2)};
  EXPECT_LT(growth_after(1000, 1'000'000, [&](int i) { model.run(batches[i % 2].inputs); }), 1);
}

TEST(Memory, IsFlatOverManyStepsAndCallsOfOneDnn) {
  Trainer trainer(sequence_network(), {.loss = CrossEntropy{}, .threads = 1});
  const Model model(sequence_network(), {.threads = 1});
  const Batch batch = sequences(1, 2);
  const auto call = [&](int) {
    trainer.step(batch);
    model.run(batch.inputs);
  };
  EXPECT_LT(growth_after(1000, 30'000, call), 1);
}

/// 3,000 sizes, the largest first.
Batch picture_of_size(int i) { return pictures(1, 67 - i / 50, 57 - i % 50); }

void expect_levelling(const std::function<void(int)>& call) {
  const double start = resident_memory();
  EXPECT_LT(growth_after(2000, 3000, call), 10);
  EXPECT_LT(shown("growth at the peak", peak_memory() - start, "MiB"), 256);
}

TEST(Memory, LevelsOffOverThreeThousandShapes) {
  const Model model(picture_network());
  expect_levelling([&](int i) { model.run(picture_of_size(i).inputs); });
}

TEST(Memory, LevelsOffOverThreeThousandShapesOnOneDnn) {
  const Model model(picture_network(), {.compile = {.kernels = Kernels::OneDnn}});
  expect_levelling([&](int i) { model.run(picture_of_size(i).inputs); });
}

TEST(Memory, LevelsOffOverThreeThousandShapesInTraining) {
  Trainer trainer(picture_network(), {.loss = CrossEntropy{}});
  expect_levelling([&](int i) { trainer.step(picture_of_size(i)); });
}

TEST(Threads, EightCallersWithTeamsOfTheirOwnGetTheSerialResults) {
  const Model serial(sequence_network(), {.threads = 2});
  const Model shared(sequence_network(), {.threads = 2, .max_plans = 16});
  std::vector<NamedTensors> inputs(24);
  std::vector<NamedTensors> expected(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = sequences(1 + static_cast<int>(i % 4), 2 + static_cast<int>(i / 4), i).inputs;
    expected[i] = serial.run(inputs[i]);
  }
  std::array<std::jthread, 8> callers;
  for (size_t caller = 0; caller < callers.size(); ++caller) {
    callers[caller] = std::jthread([&, caller] {
      for (size_t call = 0; call < 1000; ++call) {
        const size_t i = (caller + call / 20) % inputs.size();
        ASSERT_EQ(difference(shared.run(inputs[i]), expected[i], 0), "");
      }
    });
  }
}

TEST(Idle, AModelAndATrainerUseNoCpu) {
  const Model model(picture_network(), {.threads = 2});
  Trainer trainer(picture_network(), {.loss = CrossEntropy{}, .threads = 2});
  const Batch batch = pictures(16, 32, 32);
  trainer.step(batch);
  model.run(batch.inputs);
  const auto milliseconds_over = [](auto pause) {
    const double start = cpu_seconds();
    std::this_thread::sleep_for(pause);
    return 1000 * (cpu_seconds() - start);
  };
  shown("CPU time in the first half second", milliseconds_over(500ms), "ms");
  EXPECT_LT(shown("CPU time in the next two seconds", milliseconds_over(2s), "ms"), 2);
}

TEST(Denormals, DoNotSlowATrainingStep) {
  const Tensor x = random_floats({64, 256});
  const auto seconds_with_weights_near = [&](float size) {
    Trainer trainer(graph_of(Dense{.units = 256}, {x}),
                    {.loss = MeanSquaredError{}, .updater = Adam{0}, .threads = 1});
    trainer.set_weights({{"v.weight", random_floats({256, 256}, 1, size, 2 * size)}});
    trainer.step(x, x);
    const double start = cpu_seconds();
    for (int step = 0; step < 1000; ++step) trainer.step(x, x);
    return cpu_seconds() - start;
  };
  EXPECT_LT(shown("time with weights near 1e-40 over that near 0.01",
                  seconds_with_weights_near(1e-40F) / seconds_with_weights_near(0.01F)),
            1.5);
}

}  // namespace
}  // namespace weft::test
