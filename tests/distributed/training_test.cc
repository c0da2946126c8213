// C++ programs under mpirun. The programs are in ranks/.
#include "tests/distributed/mpirun.h"
#include "tests/support/graphs.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

class Ranks : public Mpirun {
 protected:
  void expect_passes(int count, const std::string& filter) const {
    const Outcome outcome = run_ranks(count, filter);
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_EQ(occurrences(outcome.out, "PASSED"), count);
    EXPECT_EQ(occurrences(outcome.out, " 0 tests"), 0);
  }
};

TEST_F(Ranks, TwoAndThreeGiveTheWeightsAndLossesOfOneProcess) {
  expect_passes(1, "Runs.*");
  const std::vector<std::string> references = folder_.names();
  ASSERT_EQ(references.size(), 10);
  for (const int size : {2, 3}) {
    expect_passes(size, "Runs.*");
    for (const std::string& reference : references) {
      const auto results = [&](int rank) {
        const std::string run = reference.substr(0, reference.find('.'));
        return load_npz(folder_ / join_text(run, '.', size, '.', rank, ".npz"));
      };
      SCOPED_TRACE(join_text(reference, " against ", size, " ranks"));
      EXPECT_EQ(difference(results(0), load_npz(folder_ / reference), 1e-5), "");
      EXPECT_EQ(difference(results(size - 1), results(0), 0), "");
    }
  }
}

TEST_F(Ranks, FollowTheRules) { expect_passes(3, "Rules.*"); }

TEST_F(Ranks, ThatHaveNotJoinedRefuseToTrain) { expect_passes(2, "Program.WithoutTheLine"); }

TEST_F(Ranks, LeaveMpiToAProgramThatStartedIt) { expect_passes(2, "Program.WithItsOwnMpi"); }

TEST_F(Ranks, DoNotWaitForOneThatHasEnded) { expect_passes(2, "Program.WhoseSecondRankEndsEarly"); }

TEST_F(Ranks, AllEndWithTheStatusOfOneThatFails) {
  EXPECT_EQ(run_ranks(2, "Program.WhoseSecondRankFails").status, 7);
}

TEST_F(Ranks, DivideTheCoresWhateverTheDefaultBinding) {
  const auto report = [&](const std::string& launcher) {
    return shell("unset OMP_NUM_THREADS; " + launcher +
                 " \"$ranks\" --gtest_filter=Program.ThatTellsItsThreads")
        .out;
  };
  const std::string alone = report("");
  const int cores = std::stoi(alone.substr(alone.find("threads: ") + 9));
  const auto line = [](int count) { return join_text("threads: ", std::max(count, 1), '.'); };
  EXPECT_THAT(report("$mpirun -n 1"), HasSubstr(line(cores)));
  EXPECT_EQ(occurrences(report("$mpirun -n 2 --bind-to none"), line(cores / 2)), 2);
}

TEST_F(Ranks, AfterOneIsKilledAnyNumberResumeFromTheLastCheckpoint) {
  expect_passes(1, "Program.ThatResumes");
  const NamedTensors unbroken = load(folder_ / "final.weft").weights();

  const Outcome killed = shell(R"sh(rm run.weft final.weft
    KILLED_RANK=1 $mpirun -n 3 "$ranks" --gtest_filter=Program.ThatResumes)sh");
  EXPECT_EQ(killed.status, 128 + 9) << killed.err;
  EXPECT_EQ(occurrences(killed.err, "epoch 1/4"), 1);
  ASSERT_THAT(folder_.names(), testing::ElementsAre("run.weft"));
  // Batch 13 lies within the second epoch, and its gradients await an update.
  const std::string checkpoint = read_file(folder_ / "run.weft");
  EXPECT_EQ(load_checkpoint(folder_ / "run.weft").values.integer("batches"), 13);
  for (const int size : {1, 2}) {
    folder_.write("run.weft", checkpoint);
    std::filesystem::remove(folder_ / "final.weft");
    expect_passes(size, "Program.ThatResumes");
    EXPECT_EQ(difference(load(folder_ / "final.weft").weights(), unbroken, 1e-5), "");
  }
}

}  // namespace
}  // namespace weft::test
