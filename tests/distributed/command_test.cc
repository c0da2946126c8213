// The weft command under mpirun.
#include "tests/distributed/mpirun.h"
#include "tests/support/graphs.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

const std::string kTrain = R"("$weft" train mlp.weft --data points.npz -o out.weft )";

class Launched : public Mpirun {
 protected:
  /// The folder and its subfolder "other" each start with mlp.weft and points.npz.
  Launched() {
    fs::create_directory(folder_ / "other");
    for (const fs::path& folder : {folder_.path(), folder_ / "other"}) {
      save(mlp({"batch", 4}), folder / "mlp.weft");
      save_points(folder / "points.npz", 0);
    }
  }

  static ComputationGraph mlp(const Sizes& input, uint64_t seed = 0) {
    GraphBuilder g;
    auto x = g.add("flat", Flatten{}, g.input("x", input));
    x = g.add("hidden", Dense{8, Activation::Tanh}, x);
    return g.build({g.add("logits", Dense{3}, x)}, {.seed = seed});
  }

  static void save_points(const fs::path& path, uint64_t seed) {
    save_npz({{"x", random_floats({50, 4}, seed)}, {"y", random_classes({50}, 3)}}, path);
  }

  Outcome succeed(const std::string& script) const {
    Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  NamedTensors trained() const { return load(folder_ / "out.weft").weights(); }

  /// All ranks but the first work in "other", as if on another machine. Open MPI's own way to say
  /// so, with a colon, crashes its version 5.0.7.
  static std::string apart(int ranks, const std::string& command) {
    return join_text("$mpirun -n ", ranks,
                     R"sh( sh -c '[ $OMPI_COMM_WORLD_RANK = 0 ] || cd other; exec "$@"' - )sh",
                     command);
  }

  void expect_refusal(const std::string& command, const std::string& message) const {
    const Outcome outcome = shell(apart(2, command));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, testing::ContainsRegex("weft: " + message));
    EXPECT_FALSE(fs::exists(folder_ / "out.weft"));
  }
};

TEST_F(Launched, TrainGivesTheModelAndTheReportOfOneProcessOnce) {
  const std::string command = kTrain + "--epochs 4 --batch 8 --validation 0.2 --report out.html";
  const Outcome alone = succeed(command);
  const NamedTensors expected = trained();
  const Outcome together = succeed("rm out.*; " + apart(3, command));
  EXPECT_EQ(difference(trained(), expected, 1e-5), "");
  EXPECT_EQ(together.out, alone.out);
  EXPECT_EQ(occurrences(together.err, "epoch 4/4"), 1);
  EXPECT_EQ(occurrences(together.err, "up to 3 examples of a batch"), 1);
  EXPECT_TRUE(fs::exists(folder_ / "out.html"));
  EXPECT_EQ(shell("ls other").out, "mlp.weft\npoints.npz\n");
}

TEST_F(Launched, AModelWithAFixedBatchSizeTakesThatManyRowsOnEachRank) {
  save(mlp({5, 4}), folder_ / "mlp.weft");
  succeed("$mpirun -n 2 " + kTrain + "--epochs 2 --validation 0.2");
  const NamedTensors fixed = trained();
  save(mlp({"batch", 4}), folder_ / "mlp.weft");
  succeed(kTrain + "--epochs 2 --validation 0.2 --batch 10");
  EXPECT_EQ(difference(fixed, trained(), 1e-5), "");
}

TEST_F(Launched, RanksWithAnotherModelOrOtherDataAreRefused) {
  save_points(folder_ / "other/points.npz", 1);
  expect_refusal(kTrain, "the ranks disagree on the training data");
  save(mlp({"batch", 4}, 1), folder_ / "other/mlp.weft");
  expect_refusal(kTrain, "the ranks disagree on the model");
}

TEST_F(Launched, AFileThatOneRankLacksEndsTheJobWithItsMessage) {
  fs::remove(folder_ / "other/points.npz");
  expect_refusal(kTrain, "rank 1: points.npz");
}

TEST_F(Launched, APictureThatIsDamagedOnOneRankEndsTheJobWithItsMessage) {
  save(mlp({"batch", 1, 2, 2}), folder_ / "mlp.weft");
  for (int i = 0; i < 600; ++i) {
    const fs::path name = join_text("pictures/", i / 200, '/', 1000 + i, ".png");
    fs::create_directories((folder_ / name.string()).parent_path());
    if (i == 0) save_png(Tensor::full(DType::U8, {1, 2, 2}, 128), folder_ / "grey.png");
    fs::copy_file(folder_ / "grey.png", folder_ / name.string());
  }
  // The check at the start reads only a sample, so this is found in training.
  succeed("cp -r mlp.weft pictures other; truncate -s 50 other/pictures/2/1599.png");
  expect_refusal(R"("$weft" train mlp.weft --data pictures -o out.weft --batch 600 --epochs 20)",
                 "rank 1: .*1599.png");
}

TEST_F(Launched, ARankThatFailsDoesNotWaitForOneThatIsStuck) {
  succeed("rm points.npz other/points.npz; mkfifo points.npz");
  expect_refusal(kTrain, "rank 1: points.npz");
}

TEST_F(Launched, AMistakeOfAllRanksIsReportedOnce) {
  const Outcome outcome = shell("$mpirun -n 3 " + kTrain + "--epochs none");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(occurrences(outcome.err, "weft: --epochs takes"), 1);
}

TEST_F(Launched, ASignalToOneRankSavesACheckpointThatOneProcessResumes) {
  const std::string command = kTrain + "--batch 25 --epochs ";
  const Outcome stopped = shell(join_text(
      R"sh($mpirun -n 2 sh -c 'echo $$ > pid$OMPI_COMM_WORLD_RANK; exec "$@"' - )sh", command,
      R"sh(1000000 2> log &
      until grep -qs ^epoch log || ! kill -0 $!; do sleep 0.02; done
      kill -TERM $(cat pid1); wait $!)sh"));
  EXPECT_EQ(stopped.status, 128 + 15);
  EXPECT_EQ(occurrences(read_file(folder_ / "log"), "--resume out.weft.checkpoint"), 1);
  const int64_t epochs =
      load_checkpoint(folder_ / "out.weft.checkpoint").values.integer("batches") / 2;
  const Outcome resumed = succeed(join_text(command, epochs + 2, " --resume out.weft.checkpoint"));
  EXPECT_THAT(resumed.err, HasSubstr(join_text("epoch ", epochs + 2, '/')));
  EXPECT_THAT(resumed.err, testing::Not(HasSubstr("epoch 1/")));
}

TEST_F(Launched, OtherSubcommandsRunOnceUnlessMpiIsSwitchedOff) {
  const std::string command = R"($mpirun -n 2 "$weft" eval mlp.weft --data points.npz)";
  const Outcome once = succeed(command);
  EXPECT_EQ(once.out, succeed(R"("$weft" eval mlp.weft --data points.npz)").out);
  EXPECT_THAT(once.err, HasSubstr("rank 0 works alone"));
  EXPECT_EQ(succeed("WEFT_MPI=off " + command).out.size(), 2 * once.out.size());
}

TEST_F(Launched, ABuildWithoutMpiTrainsOnlyAlone) {
  // The library looks for its module in its own folder.
  const std::string bare = R"sh(cp "${weft%/*}/../lib/libweft.so" .
    bare="env LD_PRELOAD=./libweft.so"; )sh";
  const Outcome outcome = shell(bare + "$mpirun -n 2 $bare " + kTrain);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("started 2 ranks, but this weft was built without MPI"));
  EXPECT_FALSE(fs::exists(folder_ / "out.weft"));
  succeed(bare + "$mpirun -n 1 $bare " + kTrain + "--epochs 1");
}

TEST_F(Launched, MpiIsLoadedOnlyUnderALauncher) {
  const std::string command = "env LD_DEBUG=files " + kTrain + "--epochs 1";
  EXPECT_EQ(occurrences(succeed("SLURM_NTASKS=4 SLURM_PROCID=0 " + command).err, "libmpi"), 0);
  EXPECT_GT(occurrences(succeed("$mpirun -n 2 " + command).err, "libmpi"), 0);
}

TEST_F(Launched, ALauncherThatMpiDoesNotUnderstandIsRefused) {
  const Outcome outcome = shell("PMI_RANK=0 PMI_SIZE=2 " + kTrain);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("started 2 ranks, but MPI counts 1"));
}

}  // namespace
}  // namespace weft::test
