// No command destroys data or training.
#include "tests/tools/cli.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

class NothingLost : public Cli {
 protected:
  NothingLost() {
    write_shop("shop.csv");
    write_shop("held.csv");
    notes_of(making("new.weft"));
  }

  static Words making(const std::string& file, const std::string& widths = "4") {
    return {"new",  "--data",   "shop.csv", "--target", "kind", "--ignore",
            "name", "--widths", widths,     "-o",       file};
  }

  static Words training(Words flags) {
    flags.insert(flags.begin(),
                 {"train", "new.weft", "--data", "shop.csv", "-o", "out.weft", "-q"});
    return flags;
  }
};

TEST_F(NothingLost, NoOutputIsAnotherOutputOrAFileThatIsRead) {
  const std::string held = read_file(folder_ / "held.csv");
  folder_.write("names.csv", "left\nright\n");
  write_stripes("stripes", {"left", "right"});
  std::filesystem::copy(folder_ / "left.png", folder_ / "stripes/left/first.png");
  std::filesystem::create_directory_symlink(".", folder_ / "here");

  expect_failure(2, training({"--report", "here/out.weft"}), {"two outputs"});
  expect_failure(2, training({"--report", "a", "--checkpoint", "./a"}), {"two outputs"});
  for (const char* flag : {"--report", "--checkpoint"}) {
    expect_failure(2, training({"--validation", "held.csv", flag, "held.csv"}), {"inputs"});
    expect_failure(2, training({flag, "new.weft"}), {"inputs"});
  }
  expect_failure(2, training({"--resume", "run", "--report", "run"}), {"inputs"});
  expect_failure(2, {"run", "sides.weft", "left.png", "--classes", "names.csv", "-o", "names.csv"},
                 {"inputs"});
  expect_failure(2,
                 {"eval", "sides.weft", "--data", "stripes", "--report", "stripes/left/first.png"},
                 {"inputs"});
  EXPECT_EQ(read_file(folder_ / "held.csv"), held);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out.weft"));
}

TEST_F(NothingLost, NewReplacesOnlyAModelThatWasNeverTrained) {
  for (const std::string file : {"m.weft", "m.onnx"}) {
    notes_of(making(file));
    notes_of(making(file, "5"));
    notes_of({"train", file, "--data", "shop.csv", "-o", file, "--epochs", "1"});
    const std::string trained = read_file(folder_ / file);
    expect_failure(2, making(file), {file, "trained"});
    EXPECT_TRUE(read_file(folder_ / file) == trained);
  }
}

TEST_F(NothingLost, ACheckpointIsReplacedOnlyByTheRunThatResumesIt) {
  notes_of(training({"--checkpoint", "run", "--epochs", "2"}));
  expect_failure(2, training({"--checkpoint", "run"}), {"'run'", "--resume"});
  notes_of(training({"--checkpoint", "run", "--resume", "run", "--epochs", "3"}));
  EXPECT_EQ(load_checkpoint(folder_ / "run").values.integer("batches"), 3 * 4);
}

TEST_F(NothingLost, ACheckpointRefusesAnotherRun) {
  notes_of(training({"--checkpoint", "run", "--epochs", "2"}));
  const auto refuses = [&](Words flags, const std::string& difference) {
    flags.insert(flags.end(), {"--resume", "run"});
    expect_failure(1, training(flags), {"run: that run", difference});
  };
  refuses({"--rate", "0.5"}, "rate 0.003, but this one has 0.5");
  refuses({"--weight-decay", "0"}, "weight decay 0.01");
  refuses({"--batch", "8"}, "batch size 32");
  refuses({"--loss", "mse"}, "loss cross-entropy");
  refuses({"--classes", "small,big"}, "classes 'big', 'small'");
  refuses({"--validation", "held.csv"}, "validation");
  std::string shop = read_file(folder_ / "shop.csv");
  folder_.write("shop.csv", shop.replace(shop.rfind(",big,"), 5, ",small,"));
  refuses({}, "data checksum");
}

TEST_F(NothingLost, AHangUpLeavesACheckpointBesideAnOlderOne) {
  folder_.write("out.weft.checkpoint", "older");
  const Outcome outcome = shell(R"sh(mkfifo lines
    env --default-signal=HUP "$weft" train new.weft --data shop.csv -o out.weft --epochs 1000000 2> lines &
    exec 3< lines; grep -q ^epoch <&3; kill -HUP $!; tail -n 1 <&3; wait $!)sh");
  EXPECT_EQ(outcome.status, 129);
  EXPECT_THAT(outcome.out, HasSubstr("--resume out.weft.2.checkpoint"));
  EXPECT_GT(load_checkpoint(folder_ / "out.weft.2.checkpoint").values.integer("batches"), 0);
  EXPECT_EQ(read_file(folder_ / "out.weft.checkpoint"), "older");
}

TEST_F(NothingLost, TrainingOutlivesTheReaderOfItsProgress) {
  // The lines overfill the pipe, so the run cannot end before its reader has.
  shell(
      R"("$weft" train new.weft --data shop.csv -o out.weft --epochs 2000 --batch 120 --threads 1 2>&1 | true)");
  EXPECT_TRUE(std::filesystem::exists(folder_ / "out.weft"));
}

TEST_F(NothingLost, ClosedStreamsLeaveTheOutputClean) {
  folder_.write("gap.csv", "size,colour,price\n1500,red,95000\nlarge,red,95000\n");
  const std::string command = R"("$weft" run new.weft gap.csv --keep-going -o )";
  EXPECT_THAT(shell(command + "open.csv").err, HasSubstr("skipped"));
  shell(command + "closed.csv <&- >&- 2>&-");
  EXPECT_EQ(read_file(folder_ / "closed.csv"), read_file(folder_ / "open.csv"));
  EXPECT_EQ(shell(R"("$weft" run sides.weft left.png >&-)").status, 1);
}

}  // namespace
}  // namespace weft::test
