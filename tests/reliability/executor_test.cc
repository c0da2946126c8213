// weft on a host's threads, and after `fork`.
#include "weft/core/system/executor.h"

#include <cstdlib>
#include <memory>

#include <gtest/gtest.h>
#include <unistd.h>

#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "weft/core/system/thread_pool.h"
#include "weft/core/system/thread_runtime.h"
#include "weft/graph/runtime/model.h"

namespace weft::test {
namespace {

/// The least helpful executor that keeps the contract.
struct LastFirst final : Executor {
  void run(int count, Task task) override {
    ++calls;
    while (count-- > 0) task(count);
  }
  int calls = 0;
};

NamedTensors gradients_on_four_threads(Kernels kernels) {
  const TrainerOptions options = {
      .loss = CrossEntropy{}, .threads = 4, .compile = {.kernels = kernels}};
  NamedTensors all = Trainer(sequence_network(), options).gradients(sequences(64, 6)).parameters;
  for (const auto& [name, tensor] :
       Trainer(picture_network(), options).gradients(pictures(16, 24, 24)).parameters)
    all.set("picture." + name, tensor);
  return all;
}

TEST(HostExecutor, GivesTheSameBitsInAnyOrder) {
  for (const Kernels kernels : {Kernels::Own, Kernels::OneDnn}) {
    const NamedTensors expected = gradients_on_four_threads(kernels);
    const auto executor = std::make_shared<LastFirst>();
    set_executor(executor);
    const NamedTensors found = gradients_on_four_threads(kernels);
    set_executor(nullptr);
    EXPECT_GT(executor->calls, 0);
    EXPECT_EQ(difference(found, expected, 0), "");
  }
}

TEST(Fork, TheChildComputesOnThreadsOfItsOwn) {
  if (&internal::default_executor() != &internal::ThreadPool::shared())
    GTEST_SKIP() << "this oneDNN is built on OpenMP, which does not survive fork";
  const NamedTensors expected = gradients_on_four_threads(Kernels::Auto);
  GTEST_FLAG_SET(death_test_style, "fast");
  const auto repeat = [&] {
    alarm(60);
    std::_Exit(difference(gradients_on_four_threads(Kernels::Auto), expected, 0).empty() ? 0 : 1);
  };
  EXPECT_EXIT(repeat(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace weft::test
