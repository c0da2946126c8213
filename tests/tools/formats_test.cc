// weft run on tables and folders, and the forms in which it writes.
#include <nlohmann/json.hpp>

#include "tests/tools/cli.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using Json = nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class RunFormats : public Cli {
 protected:
  /// cost.weft gives 10 * (2 * a + 3 * b) + 1, the last two by its stored scaling.
  RunFormats() {
    save_linear({.table = TablePreprocessing{.columns = {{"a"}, {"b"}},
                                             .target = "cost",
                                             .target_mean = 1,
                                             .target_deviation = 10}});
    folder_.write("rows.csv", "B;Key;A\r\n1;=1+1;0,5\r\n\r\n2;\"x,\"\"y\";1\r\n");
  }

  void save_linear(const Metadata& metadata) const {
    GraphBuilder g;
    const auto y = g.add("y", Dense{.units = 1, .bias = false}, g.input("x", {"batch", 2}));
    ComputationGraph graph = g.build({y}, {.metadata = metadata});
    graph.set_weight("y.weight", Tensor::of<float>({1, 2}, {2, 3}));
    save(graph, folder_ / "cost.weft");
  }
};

TEST_F(RunFormats, EveryFormGivesPredictionsInTheTargetsUnits) {
  EXPECT_EQ(output_of({"run", "cost.weft", "rows.csv"}), "line  cost\n2       41\n4       81\n");
  EXPECT_EQ(output_of({"run", "cost.weft", "rows.csv", "--format", "jsonl"}),
            "{\"line\":2,\"cost\":41}\n{\"line\":4,\"cost\":81}\n");
  output_of({"run", "cost.weft", "rows.csv", "-o", "out.TSV"});
  EXPECT_EQ(read_file(folder_ / "out.TSV"), "line\tcost\n2\t41\n4\t81\n");
  output_of({"run", "cost.weft", "rows.csv", "-o", "out.npy", "--batch", "1"});
  EXPECT_EQ(describe(load_npy(folder_ / "out.npy")), "f32[2,1]");
  EXPECT_THAT(load_npy(folder_ / "out.npy").to_vector<float>(), ElementsAre(41, 81));
}

TEST_F(RunFormats, IdsPassThroughFromStandardInputAndStayText) {
  EXPECT_EQ(shell(R"(cat rows.csv | "$weft" run cost.weft - --id key --format csv)").out,
            "key,cost\n'=1+1,41\n\"x,\"\"y\",81\n");
  EXPECT_EQ(output_of({"run", "cost.weft", "rows.csv", "--id", "key", "--format", "jsonl"}),
            "{\"key\":\"=1+1\",\"cost\":41}\n{\"key\":\"x,\\\"y\",\"cost\":81}\n");
}

TEST_F(RunFormats, ClassesComeWithTheirProbabilities) {
  std::filesystem::create_directories(folder_ / "all/more");
  std::filesystem::rename(folder_ / "left.png", folder_ / "all/a.png");
  std::filesystem::rename(folder_ / "right.png", folder_ / "all/more/b.png");
  // softmax([2, 0]) = [0.8808, 0.1192]
  EXPECT_THAT(output_of({"run", "sides.weft", "all", "--format", "csv", "--top", "5"}),
              testing::MatchesRegex("file,class,probability,class_2,probability_2\n"
                                    "all/a.png,left,0.88079[0-9]*,right,0.11920[0-9]*\n"
                                    "all/more/b.png,right,0.88079[0-9]*,left,0.11920[0-9]*\n"));
  EXPECT_EQ(output_of({"run", "sides.weft", "all/a.png", "--format", "csv", "--values"}),
            "file,logits_0,logits_1\nall/a.png,2,0\n");
  Json line =
      Json::parse(output_of({"run", "sides.weft", "all/a.png", "--format", "jsonl", "--top", "2"}));
  EXPECT_EQ(line["class"], "left");
  EXPECT_EQ(line["top"][1]["class"], "right");
  EXPECT_NEAR(line["top"][1]["probability"].get<double>(), 0.1192, 1e-4);
}

TEST_F(RunFormats, OneScoreChoosesBetweenTwoClasses) {
  save_linear(
      {.class_names = {"no", "yes"}, .table = TablePreprocessing{.columns = {{"a"}, {"b"}}}});
  folder_.write("two.csv", "a,b\n1,0\n-1,0\n");
  // sigmoid(2) = 0.8808
  EXPECT_THAT(
      output_of({"run", "cost.weft", "two.csv", "--format", "csv"}),
      testing::MatchesRegex("line,class,probability\n2,yes,0.88079[0-9]*\n3,no,0.88079[0-9]*\n"));
}

TEST_F(RunFormats, JsonKeepsShapesAndHasNoNaN) {
  save_npy(Tensor::of<float>({1, 1, 2, 2}, {1, 2, NAN, 4}), folder_ / "x.npy");
  EXPECT_EQ(output_of({"run", "sides.weft", "x.npy", "--output", "image", "--format", "jsonl"}),
            "{\"row\":0,\"image\":[[[1,2],[null,4]]]}\n");
}

TEST_F(RunFormats, ATableWithoutRowsGivesOnlyAHeader) {
  folder_.write("none.csv", "a,b\n");
  EXPECT_EQ(output_of({"run", "cost.weft", "none.csv", "--format", "csv"}), "line,cost\n");
}

TEST_F(RunFormats, ALateBadRowLeavesTheOldOutputAndNothingElse) {
  folder_.write("bad.csv", "a,b\n1,0\n1,oops\n0,1\n");
  folder_.write("out.csv", "old");
  const std::vector<std::string> before = folder_.names();
  expect_failure(1, {"run", "cost.weft", "bad.csv", "-o", "out.csv", "--batch", "1"},
                 {"weft: bad.csv, line 3", "'b'", "oops"});
  EXPECT_EQ(read_file(folder_ / "out.csv"), "old");
  EXPECT_EQ(folder_.names(), before);

  expect_failure(1, {"run", "cost.weft", "bad.csv", "-o", "out.csv", "--keep-going"},
                 {"line 3", "1 bad input was left out"});
  EXPECT_EQ(read_file(folder_ / "out.csv"), "line,cost\n2,21\n4,31\n");
}

TEST_F(RunFormats, KeepGoingPassesBadPicturesButNotARunOfNothingElse) {
  folder_.write("cut.png", read_file(folder_ / "left.png").substr(0, 40));
  expect_failure(1, {"run", "sides.weft", "cut.png", "right.png", "--keep-going", "-o", "out.csv"},
                 {"cut.png"});
  const std::string written = read_file(folder_ / "out.csv");
  EXPECT_THAT(written, HasSubstr("probability\nright.png,right,"));
  expect_failure(1, {"run", "sides.weft", "cut.png", "--keep-going", "-o", "out.csv"}, {"cut.png"});
  EXPECT_EQ(read_file(folder_ / "out.csv"), written);
}

TEST_F(RunFormats, ASignalLeavesNoHalfWrittenFile) {
  // The program waits for more rows, with its output open, until it is ended.
  const Outcome outcome = shell(R"sh(mkdir out; mkfifo rows
    "$weft" run cost.weft - -o out/all.csv < rows & exec 3> rows
    { echo a,b; yes 1,2 | head -n 1000000; } >&3
    ls -l /proc/$!/fd | grep -c -m 1 /out/; kill $!; wait $!; echo $?; ls -A out)sh");
  EXPECT_EQ(outcome.out, "1\n143\n");
}

TEST_F(RunFormats, AnInputIsNeverWrittenOver) {
  expect_failure(2, {"run", "cost.weft", "rows.csv", "-o", "./rows.csv"}, {"one of the inputs"});
}

}  // namespace
}  // namespace weft::test
