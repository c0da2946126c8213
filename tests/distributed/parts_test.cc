// The parts that need no MPI.
#include <map>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/graph/distributed/buckets.h"
#include "weft/graph/distributed/cores.h"
#include "weft/graph/distributed/launcher.h"
#include "weft/graph/distributed/share_ports.h"
#include "weft/graph/vertices/convolution.h"

namespace weft::test {
namespace {

using namespace internal;

std::string launch_in(const std::map<std::string, const char*>& variables) {
  const std::optional<Launch> launch = find_launch(
      [&](const char* name) { return variables.contains(name) ? variables.at(name) : nullptr; });
  return launch ? join_text(launch->rank, " of ", launch->size.value_or(-1)) : "none";
}

TEST(Launchers, AreKnownByTheirVariables) {
  EXPECT_EQ(launch_in({}), "none");
  EXPECT_EQ(launch_in({{"PMI_RANK", "3"}, {"PMI_SIZE", "4"}}), "3 of 4");
  EXPECT_EQ(launch_in({{"PMIX_RANK", "2"}}), "2 of -1");
  EXPECT_EQ(launch_in({{"SLURM_PROCID", "5"}, {"SLURM_STEP_NUM_TASKS", "8"}, {"PMIX_RANK", "5"}}),
            "5 of 8");
  // Slurm started mpirun's daemons, one on each of two machines.
  EXPECT_EQ(launch_in({{"OMPI_COMM_WORLD_RANK", "6"},
                       {"OMPI_COMM_WORLD_SIZE", "8"},
                       {"SLURM_PROCID", "1"},
                       {"SLURM_STEP_NUM_TASKS", "2"}}),
            "6 of 8");
}

TEST(Launchers, ABatchScriptAnInteractiveShellAndTheSwitchAreNone) {
  EXPECT_EQ(launch_in({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}}), "none");
  EXPECT_EQ(
      launch_in({{"SLURM_PROCID", "0"}, {"SLURM_STEP_NUM_TASKS", "8"}, {"SLURM_PTY_PORT", "4000"}}),
      "none");
  EXPECT_EQ(launch_in({{"PMI_RANK", "3"}, {"PMI_SIZE", "4"}, {"WEFT_MPI", "off"}}), "none");
  EXPECT_THAT(refusal([] { launch_in({{"WEFT_MPI", "0"}}); }), testing::HasSubstr("'off'"));
}

cpu_set_t cpus(int first, int end) {
  cpu_set_t set = {};
  for (int cpu = first; cpu < end; ++cpu) CPU_SET(cpu, &set);
  return set;
}

TEST(Cores, AreDividedAmongTheRanksThatMayUseThem) {
  const std::vector unbound(3, cpus(0, 16));
  EXPECT_EQ(fair_thread_count(unbound[0], unbound, {}), 5);
  EXPECT_EQ(fair_thread_count(unbound[0], unbound, 6), 2);
  EXPECT_EQ(fair_thread_count(unbound[0], unbound, 1), 1);
  const std::vector by_socket = {cpus(0, 8), cpus(8, 16), cpus(0, 8)};
  EXPECT_EQ(fair_thread_count(by_socket[0], by_socket, {}), 4);
  EXPECT_EQ(fair_thread_count(by_socket[1], by_socket, {}), 8);
}

/// A single rank, whose sums are its values at the moment that each sum starts.
struct Snapshots final : Transport {
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void start_sum(std::span<const float> own, float* sums) override {
    std::ranges::copy(own, sums);
    starts.push_back(advances);
  }
  bool advance() override { return ++advances > 0; }
  void start_gather(std::span<const std::byte>, void*) override { FAIL(); }
  void start_broadcast(std::span<float>) override { FAIL(); }
  void send_notice(int64_t) override { FAIL(); }
  void start_receiving_notice(int64_t*) override { FAIL(); }
  bool is_ours_to_close() const override { return false; }
  void close() override { FAIL(); }
  void abort(int) override { FAIL(); }

  size_t advances = 0;
  /// For each sum, the calls of `advance` before it.
  std::vector<size_t> starts;
};

TEST(Buckets, StartCompleteWhileTheBackwardPassRunsAndAreDrivenAfterEachKernel) {
  GraphBuilder g;
  auto x = g.input("x", {"batch", 64, 4, 4});
  for (int layer = 0; layer < 6; ++layer)
    x = g.add(join_text("conv", layer), Conv2d{.channels = 64, .kernel = 3, .padding = 1}, x);
  const ComputationGraph graph = g.build({x});
  const Batch batch(random_floats({2, 64, 4, 4}), random_floats({2, 64, 4, 4}, 1));

  auto transport = std::make_unique<Snapshots>();
  const Snapshots& seen = *transport;
  internal::Ranks ranks;
  ranks.connect(std::move(transport));
  Buckets buckets(summed_parts(graph.data(), 1), ranks);
  Stepper stepper(internal::settle_goals(graph, {.loss = MeanSquaredError{}})[0]);
  const StepData data = stepper.conform(batch);
  const auto plan = stepper.plan(StepKind::Share, data);
  const Stepper::Tensors inputs = {{term_share_setting(0), Tensor::scalar(1.0F)}};
  buckets.begin(*plan);
  stepper.execute(*plan, data, {},
                  {&inputs, &buckets.own(), [&](size_t step) { buckets.after_step(step); }});
  EXPECT_EQ(seen.advances, plan->steps.size());
  buckets.finish();

  // 6 * (64 * 64 * 9 + 64) floats make seven buckets. The last two hold the first layer's weight.
  ASSERT_EQ(seen.starts.size(), 7);
  const auto last_step_of = [&](std::string_view vertex) {
    size_t step = plan->steps.size() - 1;
    while (plan->steps[step].origin.text().find(vertex) == std::string::npos) --step;
    return step;
  };
  EXPECT_LT(seen.starts[0], last_step_of("conv4"));
  EXPECT_LT(seen.starts[4], last_step_of("conv0"));
  const LossGradients expected = Trainer(graph, {.loss = MeanSquaredError{}}).gradients(batch);
  for (const auto& [name, gradient] : expected.parameters) {
    EXPECT_EQ(difference(buckets.sums().at(weight_part(name)), gradient), "") << name;
  }
}

}  // namespace
}  // namespace weft::test
