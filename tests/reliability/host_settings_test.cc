// weft inside a program that has its own OpenMP and floating-point settings.
#include <cfenv>
#include <cstdlib>
#include <thread>
#include <tuple>

#include <gmock/gmock.h>
#include <omp.h>
#include <sched.h>

#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "weft/core/system/threads.h"
#include "weft/graph/runtime/model.h"

namespace weft::test {
namespace {

/// Inference and gradients on more threads than a host's settings may grant.
class Work {
 public:
  Work(const ComputationGraph& graph, Batch batch)
      : model_(graph, {.threads = kThreads}),
        trainer_(graph, {.loss = CrossEntropy{}, .threads = kThreads}),
        batch_(std::move(batch)) {}

  NamedTensors results() {
    NamedTensors all = trainer_.gradients(batch_).parameters;
    all.set("output", model_.run(batch_.inputs).begin()->tensor);
    return all;
  }

 private:
  static constexpr int kThreads = 4;
  Model model_;
  Trainer trainer_;
  Batch batch_;
};

Work on_pictures() { return {picture_network(), pictures(16, 24, 24)}; }
Work on_sequences() { return {sequence_network(), sequences(16, 12)}; }

/// Settings belong to a thread, so those that `body` makes end with it.
void on_own_thread(const std::function<void()>& body) { std::thread(body).join(); }

/// `surround` calls its argument under the host's settings. The plans are compiled there, or
/// before.
void expect_usual_results(const std::function<void(const std::function<void()>&)>& surround) {
  for (const auto make : {on_pictures, on_sequences}) {
    Work warm = make();
    Work cold = make();
    const NamedTensors expected = warm.results();
    on_own_thread([&] {
      surround([&] {
        EXPECT_EQ(difference(warm.results(), expected), "");
        EXPECT_EQ(difference(cold.results(), expected), "");
      });
    });
    EXPECT_EQ(difference(cold.results(), expected), "");
  }
}

TEST(HostOpenMp, ResultsAreRightInsideItsParallelRegion) {
  expect_usual_results([](const auto& work) {
#pragma omp parallel num_threads(2)
#pragma omp single
    work();
  });
}

TEST(HostOpenMp, ResultsAreRightWhenTeamsMayShrink) {
  expect_usual_results([](const auto& work) {
    omp_set_dynamic(1);
    work();
  });
}

TEST(HostOpenMp, ResultsAreRightWhenParallelismIsOff) {
  expect_usual_results([](const auto& work) {
    omp_set_max_active_levels(0);
    work();
  });
}

TEST(HostOpenMp, ResultsAreRightUnderAThreadLimit) {
  expect_usual_results([](const auto& work) {
#pragma omp teams num_teams(1) thread_limit(2)
    work();
  });
}

TEST(HostOpenMp, ItsSettingsStayEvenWhenACallFails) {
  on_own_thread([] {
    omp_set_num_threads(7);
    omp_set_dynamic(1);
    omp_set_max_active_levels(3);
    on_pictures().results();
    EXPECT_THROW(Model(picture_network()).run(random_floats({2})), InvalidArgument);
    EXPECT_EQ(std::tuple(omp_get_max_threads(), omp_get_dynamic(), omp_get_max_active_levels()),
              std::tuple(7, 1, 3));
  });
}

/// How this thread rounds, and whether it keeps denormals.
std::pair<int, bool> arithmetic() {
  const volatile float denormal = 1e-40F;
  return {std::fegetround(), denormal * 2 != 0};
}

TEST(HostArithmetic, StaysAsItWasOnEveryThread) {
  on_own_thread([] {
    // Loading the libraries has changed nothing either, as one linked with -ffast-math would.
    EXPECT_EQ(arithmetic(), std::pair(FE_TONEAREST, true));
    std::fesetround(FE_UPWARD);
    on_pictures().results();
    on_sequences().results();
    Trainer trainer(picture_network(), {.loss = CrossEntropy{}, .threads = 4});
    const Batch not_finite(Tensor::full(DType::F32, {2, 3, 4, 4}, NAN), integers({2}, {0, 1}));
    EXPECT_THROW(trainer.step(not_finite), NotFinite);
#pragma omp parallel num_threads(4)
    EXPECT_EQ(arithmetic(), std::pair(FE_UPWARD, true));
  });
}

TEST(Affinity, DecidesTheDefaultNumberOfThreads) {
  on_own_thread([] {
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    ASSERT_EQ(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    // This style of death test starts the program anew, which inherits the affinity.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    unsetenv("OMP_NUM_THREADS");
    EXPECT_EXIT(std::_Exit(num_threads()), testing::ExitedWithCode(1), "");
  });
}

}  // namespace
}  // namespace weft::test
