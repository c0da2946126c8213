// Training that is killed, models of gigabytes, and memory that runs out.
#include <chrono>
#include <csignal>
#include <iostream>
#include <map>
#include <random>
#include <thread>

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/endurance/measures.h"
#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

/// Trains without end, from the checkpoint if there is one.
void train(const fs::path& checkpoint, std::vector<Listener> listeners) {
  Trainer trainer(
      picture_network(),
      {.loss = CrossEntropy{}, .updater = Adam{0.01}, .schedule = StepDecay{100, 0.5}, .seed = 7});
  if (fs::exists(checkpoint)) trainer.restore(load_checkpoint(checkpoint));
  trainer.fit(
      Dataset(random_floats({50, 3, 6, 6}), random_classes({50}, 4)),
      {.epochs = 1'000'000, .batch_size = 8, .listeners = std::move(listeners), .progress = false});
}

/// Kills a training process `delay` after its first step. False if it ended for another reason.
bool train_until_killed(const fs::path& checkpoint, std::chrono::microseconds delay) {
  int ends[2];
  if (pipe(ends) != 0) return false;
  const pid_t child = fork();
  if (child == 0) {
    const auto announce = [&](Trainer&, const StepReport&) { close(std::exchange(ends[1], -1)); };
    try {
      train(checkpoint, {{.on_step = announce}, checkpoint_listener(checkpoint, 1)});
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
    }
    std::_Exit(1);
  }
  close(ends[1]);
  char nothing = 0;
  const bool has_started = child > 0 && read(ends[0], &nothing, 1) == 0;
  close(ends[0]);
  if (!has_started) return false;
  std::this_thread::sleep_for(delay);
  kill(child, SIGKILL);
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

TEST(Training, KilledAHundredTimesEndsWithTheBitsOfAnUnbrokenRun) {
  // This process computes nothing until the last fork, in case oneDNN is built on OpenMP.
  const ScratchFolder folder;
  std::mt19937 random(1);
  for (int run = 0; run < 100; ++run) {
    ASSERT_TRUE(
        train_until_killed(folder / "run.weft", std::chrono::microseconds(random() % 50'000)))
        << "run " << run;
  }
  shown("stray files", static_cast<double>(folder.names().size() - 1));

  Trainer reader(picture_network(), {.loss = CrossEntropy{}, .updater = Adam{}});
  reader.restore(load_checkpoint(folder / "run.weft"));
  EXPECT_GT(shown("steps kept", static_cast<double>(reader.num_steps())), 100);
  const auto final_bytes = [&](const fs::path& checkpoint) {
    const auto stop = [&](Trainer& trainer, const StepReport& report) {
      if (report.step != reader.num_steps() + 10) return;
      save_checkpoint(trainer.state(), folder / "final.weft");
      trainer.cancel();
    };
    train(checkpoint, {{.on_step = stop}});
    return read_file(folder / "final.weft");
  };
  EXPECT_TRUE(final_bytes(folder / "run.weft") == final_bytes(folder / "none.weft"));
}

ComputationGraph square_layer(int64_t width) {
  GraphBuilder g;
  return g.build({g.add("wide", Dense{.units = width}, g.input("x", {1, width}))});
}

size_t hash_of(const Tensor& tensor) {
  return std::hash<std::string_view>()(
      {static_cast<const char*>(tensor.data()), static_cast<size_t>(tensor.num_bytes())});
}

/// Read in place: `weight` would make a copy.
size_t hash_of(const ComputationGraph& graph) {
  return hash_of(graph.data().weights.at("wide.weight").tensor.get());
}

void expect_round_trip_without_a_copy(std::string_view name) {
  constexpr int64_t kWidth = 24000;
  const ScratchFolder folder;
  const size_t saved = [&] {
    const ComputationGraph graph = square_layer(kWidth);
    save(graph, folder / name);
    return hash_of(graph);
  }();
  EXPECT_EQ(hash_of(load(folder / name)), saved);
  EXPECT_LT(shown("peak memory over the model's size",
                  peak_memory() * kMebibyte / (kWidth * kWidth * sizeof(float))),
            1.3);
}

TEST(LargeModel, RoundTripsAsWeft) { expect_round_trip_without_a_copy("model.weft"); }
TEST(LargeModel, RoundTripsAsOnnx) { expect_round_trip_without_a_copy("model.onnx"); }

TEST(LargeModel, RoundTripsAsACheckpointWithAdamsMoments) {
  constexpr int64_t kWidth = 14200;
  const auto hashes_of = [](const TrainingState& state) {
    std::map<std::string, size_t> hashes = {{"", hash_of(state.graph)}};
    for (const auto& [name, tensor] : state.tensors) hashes[name] = hash_of(tensor);
    return hashes;
  };
  const ScratchFolder folder;
  const auto saved = [&] {
    Trainer trainer(square_layer(kWidth), {.loss = MeanSquaredError{}, .updater = Adam{}});
    trainer.step(random_floats({1, kWidth}), random_floats({1, kWidth}, 1));
    const TrainingState state = trainer.borrowed_state();
    save_checkpoint(state, folder / "run.weft");
    return hashes_of(state);
  }();
  EXPECT_EQ(hashes_of(load_checkpoint(folder / "run.weft")), saved);
  const auto bytes = static_cast<double>(fs::file_size(folder / "run.weft"));
  EXPECT_GT(shown("the checkpoint", bytes / kMebibyte, "MiB"), 2048);
  // The step's gradients are a third of the state.
  EXPECT_LT(shown("peak memory over its size", peak_memory() * kMebibyte / bytes), 1.5);
}

/// Calls `body` with ever more room to map, until it stops throwing. Returns how often it threw.
int failures_until_it_fits(const std::function<void()>& body) {
  rlimit usual = {};
  getrlimit(RLIMIT_AS, &usual);
  malloc_trim(0);
  const double start = address_space() * kMebibyte;
  for (int failures = 0; failures < 2000; ++failures) {
    const rlimit tight = {static_cast<rlim_t>(start + failures * kMebibyte / 4), usual.rlim_max};
    setrlimit(RLIMIT_AS, &tight);
    try {
      body();
      setrlimit(RLIMIT_AS, &usual);
      return failures;
    } catch (const std::exception&) {
      setrlimit(RLIMIT_AS, &usual);
    }
  }
  throw std::runtime_error("it fails even with 500 MiB to spare");
}

/// The shapes are new, so memory runs out while compiling, and then for the arena.
void expect_recovery(const ComputationGraph& graph, const Batch& small, const Batch& large) {
  const Model model(graph);
  Trainer trainer(graph, {.loss = CrossEntropy{}});
  model.run(small.inputs);
  trainer.step(small);
  NamedTensors outputs;
  EXPECT_GT(
      shown("failed calls", failures_until_it_fits([&] { outputs = model.run(large.inputs); })), 0);
  EXPECT_GT(shown("failed steps", failures_until_it_fits([&] { trainer.step(large); })), 0);

  EXPECT_EQ(difference(outputs, Model(graph).run(large.inputs), 0), "");
  Trainer untroubled(graph, {.loss = CrossEntropy{}});
  untroubled.step(small);
  untroubled.step(large);
  EXPECT_EQ(difference(trainer.graph().weights(), untroubled.graph().weights(), 0), "");
}

TEST(AddressSpace, RunningOutLeavesAPictureModelUsable) {
  expect_recovery(picture_network(), pictures(8, 16, 16), pictures(16, 96, 96));
}

TEST(AddressSpace, RunningOutLeavesASequenceModelUsable) {
  expect_recovery(sequence_network(), sequences(8, 16), sequences(128, 64));
}

}  // namespace
}  // namespace weft::test
