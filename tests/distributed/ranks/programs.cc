// Each of these stands for a whole program, and is run alone.
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include <gmock/gmock.h>
#include <mpi.h>

#include "tests/distributed/ranks/networks.h"
#include "weft/core/system/threads.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

TEST(Program, WithoutTheLine) {
  EXPECT_THAT(refusal<Unsupported>([] { Trainer(mlp(), with_momentum()).step(points(4)); }),
              testing::HasSubstr("2 ranks, and each would train alone; call `join_cluster()`"));
}

TEST(Program, WithItsOwnMpi) {
  MPI_Init(nullptr, nullptr);
  EXPECT_EQ(join_cluster().size, 2);
  double loss = Trainer(mlp(), with_momentum()).step(points(5));
  MPI_Allreduce(MPI_IN_PLACE, &loss, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_NEAR(loss, 2 * Trainer(mlp(), with_momentum()).gradients(points(5)).loss, 1e-6);
  MPI_Finalize();
}

TEST(Program, WhoseSecondRankFails) {
  if (join_cluster().rank == 1) std::exit(7);
  ::pause();
}

TEST(Program, WhoseSecondRankEndsEarly) {
  if (join_cluster().rank == 1) return;
  EXPECT_EQ(refusal<Error>([] { Trainer(mlp(), with_momentum()).fit(Dataset(points(4))); }),
            "the ranks are out of step: rank 1 is at the end of the program while rank 0 is at a "
            "call of a trainer");
}

TEST(Program, ThatTellsItsThreads) {
  join_cluster();
  std::cout << join_text("threads: ", num_threads(), ".\n");
}

/// Goes on from run.weft if there is one. The rank KILLED_RANK dies after the 14th batch.
TEST(Program, ThatResumes) {
  const Cluster cluster = join_cluster();
  TrainerOptions options = with_momentum();
  options.accumulate = 2;
  Trainer trainer(mlp(), options);
  if (std::filesystem::exists("run.weft")) trainer.restore(load_checkpoint("run.weft"));
  const char* const killed = std::getenv("KILLED_RANK");
  int batches = 0;
  const Listener killer = {.on_step = [&](Trainer&, const StepReport&) {
    if (++batches == 14 && killed != nullptr && killed == join_text(cluster.rank))
      std::raise(SIGKILL);
  }};
  trainer.fit(
      Dataset(points(50)),
      {.epochs = 4, .batch_size = 5, .listeners = {killer, checkpoint_listener("run.weft", 13)}});
  save(trainer.graph(), "final.weft");
}

}  // namespace
}  // namespace weft::test
