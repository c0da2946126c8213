#include <cmath>

#include "tests/tools/cli.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/serialization/data/image.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class RunCommand : public Cli {
 protected:
  RunCommand() {
    save_npz({{"b", Tensor::of<float>({3, 2}, {10, 20, 30, 40, 50, 60})},
              {"a", Tensor::of<double>({3, 2}, {1, 2, 3, 4, 5, 6.5})}},
             folder_ / "pair.npz");
    save_npy(images_, folder_ / "images.npy");
  }

  /// What `weft run` with these arguments writes to an .npy file.
  std::vector<float> written_by(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"run", "-o", "out.npy"});
    EXPECT_EQ(output_of(arguments), "");
    return load_npy(folder_ / "out.npy").to_vector<float>();
  }

  /// Saves sides.weft with `vertex` after its logits, as other.weft.
  void append(const Vertex& vertex) const {
    GraphBuilder g(sides({"batch", 1, 2, 2}));
    const Metadata metadata = sides({1, 1, 2, 2}).metadata();
    save(g.build({g.add("last", vertex, "logits")}, {.metadata = metadata}),
         folder_ / "other.weft");
  }

  const Tensor images_ = Tensor::of<float>({2, 1, 2, 2}, {1, 2, 3, 4, 50, 0, 0, 0});
};

TEST_F(RunCommand, PicturesGetATableOfClasses) {
  // softmax([2, 0]) = [0.881, 0.119]
  EXPECT_EQ(output_of({"run", "sides.weft", "left.png", "right.png"}),
            "file       class  probability  score\n"
            "left.png   left         88.1%  2.000\n"
            "           right        11.9%  0.000\n"
            "right.png  right        88.1%  2.000\n"
            "           left         11.9%  0.000\n");
}

TEST_F(RunCommand, ProbabilitiesAreNotPutThroughASecondSoftmax) {
  append(ActivationVertex{Activation::Softmax});
  EXPECT_THAT(output_of({"run", "other.weft", "left.png"}), HasSubstr("88.1%"));
  append(ActivationVertex{Activation::Sigmoid});
  EXPECT_THAT(output_of({"run", "other.weft", "left.png"}), HasSubstr("50.0%"));
}

TEST_F(RunCommand, ArraysReachTheGraphWithoutPreprocessing) {
  EXPECT_THAT(written_by({"sides.weft", "images.npy"}), ElementsAre(4, 6, 50, 0));
  EXPECT_THAT(output_of({"run", "sides.weft", "images.npy", "--top", "1"}),
              HasSubstr("0    right        88.1%   6.000\n1    left"));
}

TEST_F(RunCommand, AnArchiveGoesInAndComesOutByName) {
  folder_.write("out.npz", "an older file");
  EXPECT_EQ(output_of({"run", "pair.weft", "pair.npz", "-o", "out.npz", "--threads", "1"}), "");
  const NamedTensors out = load_npz(folder_ / "out.npz");
  EXPECT_THAT(out.names(), ElementsAre("sum", "product"));
  EXPECT_THAT(out.at("product").to_vector<float>(), ElementsAre(10, 40, 90, 160, 250, 390));
}

TEST_F(RunCommand, ADashAsTheOutputIsStdout) {
  EXPECT_THAT(output_of({"run", "sides.weft", "left.png", "-o", "-", "--format", "csv"}),
              HasSubstr("left.png,left,0.88"));
}

TEST_F(RunCommand, CellsBetweenSpacesNeedTheFlagThatTheRefusalNames) {
  folder_.write("saved.txt", "1.0e+00 2.0e+00 3.0e+00 4.0e+00\n");
  expect_failure(1, {"run", "sides.weft", "saved.txt"}, {"--separator to ' '"});
  EXPECT_THAT(written_by({"sides.weft", "saved.txt", "--separator", " "}), ElementsAre(4, 6));
}

TEST_F(RunCommand, OtherOutputsArePrintedAsValues) {
  EXPECT_EQ(output_of({"run", "pair.weft", "--output", "sum", "pair.npz"}),
            "sum f32[batch,2]\n"
            "0  11    22\n"
            "1  33    44\n"
            "2  55  66.5\n");
  EXPECT_THAT(written_by({"sides.weft", "left.png", "--output", "flat"}), ElementsAre(1, 0, 1, 0));
}

TEST_F(RunCommand, BatchesAndFilesAreJoinedInOrder) {
  EXPECT_THAT(written_by({"pair.weft", "pair.npz", "--output", "sum", "--batch", "2"}),
              ElementsAre(11, 22, 33, 44, 55, 66.5));
  EXPECT_THAT(written_by({"sides.weft", "images.npy", "images.npy"}),
              ElementsAre(4, 6, 50, 0, 4, 6, 50, 0));
}

TEST_F(RunCommand, AModelWithAFixedBatchTakesAnyNumberOfPictures) {
  save(sides({2, 1, 2, 2}), folder_ / "two.weft");
  EXPECT_THAT(written_by({"two.weft", "left.png", "right.png", "left.png"}),
              ElementsAre(2, 0, 0, 2, 2, 0));
}

TEST_F(RunCommand, AModelWithOpenSizesTakesPicturesOfEachSize) {
  GraphBuilder g;
  const auto mean = g.add("mean", GlobalAveragePool{}, g.input("image", {"batch", 1, "h", "w"}));
  save(g.build({mean}, {.metadata = Metadata{.image = ImagePreprocessing{}}}),
       folder_ / "any.weft");
  save_png(Tensor::full(DType::U8, {3, 2, 4}, 255), folder_ / "white.png");
  EXPECT_THAT(written_by({"any.weft", "left.png", "white.png"}), ElementsAre(0.5, 1));
  expect_failure(1,
                 {"run", "any.weft", "left.png", "white.png", "--output", "image", "-o", "o.npy"},
                 {"f32[1,1,2,2]", "f32[1,1,2,4]", "separately"});
}

TEST_F(RunCommand, ResultsWithoutARowPerInputAreNeverCutOrJoined) {
  append(Reshape{.shape = {-1}});
  EXPECT_THAT(written_by({"other.weft", "images.npy"}), ElementsAre(4, 6, 50, 0));
  expect_failure(1, {"run", "other.weft", "images.npy", "--batch", "1"}, {"'last'", "--batch"});
  expect_failure(1, {"run", "other.weft", "left.png"}, {"'last'", "a row for each"});
}

TEST_F(RunCommand, AnUnnamedArrayIsTakenAndAnUnusedOneIsLeftAlone) {
  save_npz({{"arr_0", images_}}, folder_ / "plain.npz");
  EXPECT_THAT(written_by({"sides.weft", "plain.npz"}), ElementsAre(4, 6, 50, 0));
  save_npz({{"image", images_}, {"labels", Tensor::scalar(1)}}, folder_ / "both.npz");
  EXPECT_THAT(written_by({"sides.weft", "both.npz"}), ElementsAre(4, 6, 50, 0));
}

TEST_F(RunCommand, ARefusalNamesTheFileAndTheCauseAndKeepsTheOldOutput) {
  folder_.write("out.npz", "old");
  folder_.write("photo.png", "\xff\xd8\xff\xe0");
  folder_.write("table.csv", "1,2\n");
  save_npy(images_.reshape({2, 4}), folder_ / "flat.npy");
  save_png(Tensor::zeros(DType::U8, {1, 2, 6}), folder_ / "wide.png");
  const std::vector<std::string> cases[] = {
      {"sides.weft", "absent.png", "absent.png: ", "No such file"},
      {"sides.weft", "photo.png", "photo.png: ", "JPEG"},
      {"sides.weft", "table.csv", "table.csv", "f32[batch,1,2,2]"},
      {"sides.weft", "wide.png", "wide.png: ", "6 wide and 2 high"},
      {"sides.weft", "flat.npy", "flat.npy: ", "f32[2,4]", "f32[batch,1,2,2]"},
      {"sides.weft", "pair.npz", "pair.npz: ", "'image'", "'b', 'a'"},
      {"pair.weft", "flat.npy", "'a' f32[batch,2], 'b'", ".npz"},
      {"pair.weft", "left.png", "left.png: ", "has 2"},
      {"left.png", "sides.weft", "left.png: ", "a .weft model", "a PNG picture"},
  };
  for (const auto& words : cases) {
    expect_failure(1, {"run", words[0], words[1], "-o", "out.npz"},
                   {words.begin() + 2, words.end()});
  }
  expect_failure(1, {"run", "sides.weft", "left.png", "--output", "nothing"}, {"'nothing'"});
  EXPECT_EQ(read_file(folder_ / "out.npz"), "old");
}

TEST_F(RunCommand, AnInnerTensorNeedsOnlyItsOwnInputs) {
  EXPECT_EQ(weft({"run", "pair.weft", "pair.npz", "--output", "b", "-o", "b.npy"}).status, 0);
  EXPECT_THAT(load_npy(folder_ / "b.npy").to_vector<int>(), ElementsAre(10, 20, 30, 40, 50, 60));
}

TEST_F(RunCommand, FlagsGiveAModelItsPreprocessingAndClasses) {
  ComputationGraph bare = sides({"batch", 1, 2, 2});
  bare.set_metadata({});
  save(bare, folder_ / "bare.weft");
  expect_failure(1, {"run", "bare.weft", "left.png"}, {"--preprocess"});
  // Each column sums two of (255 / 51 - 1) / 2 or of (0 - 1) / 2.
  EXPECT_THAT(written_by({"bare.weft", "left.png", "--scale", "1/51", "--mean", "1", "--std", "2"}),
              ElementsAre(4, -1));

  folder_.write("names.txt", "\xef\xbb\xbfport, side\r\nstarboard\r\n\r\n");
  notes_of(
      {"convert", "bare.weft", "named.weft", "--preprocess", "plain", "--classes", "names.txt"});
  EXPECT_THAT(output_of({"run", "named.weft", "left.png"}), HasSubstr("port, side        88.1%"));
  expect_failure(1, {"run", "sides.weft", "left.png", "--classes", "a,b,c"},
                 {"3 names", "[batch,2]"});
  expect_failure(1, {"run", "sides.weft", "left.png", "--size", "4"}, {"f32[batch,1,2,2]"});
}

TEST_F(RunCommand, ExpectReportsTheWorstElementAndSetsTheStatus) {
  const auto write = [&](float last) {
    save_npz({{"sum", Tensor::of<float>({3, 2}, {11, 22, 33.001, 44, 55, last})}},
             folder_ / "ref.npz");
  };
  const std::vector<std::string> check = {"run", "pair.weft", "pair.npz", "--expect", "ref.npz"};
  write(66.5);  // 1e-4 of it allows 0.00665.
  Outcome outcome = weft(check);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::ContainsRegex("sum +ok +.1,0. +33 +33.001 "));
  EXPECT_THAT(outcome.err, HasSubstr("'product', so that output is not compared"));

  for (const float wrong : {66.51F, NAN, INFINITY}) {
    write(wrong);
    outcome = weft(check);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, testing::ContainsRegex("sum +1 of 6 differ +.2,1. +66.5 "));
  }
  write(66.51);
  EXPECT_EQ(weft({"run", "pair.weft", "pair.npz", "--expect", "ref.npz", "--rtol", "1e-3"}).status,
            0);
}

TEST_F(RunCommand, ExpectNeverPassesWithoutComparing) {
  const auto status_for = [&](const NamedTensors& reference) {
    save_npz(reference, folder_ / "ref.npz");
    return weft({"run", "sides.weft", "images.npy", "--expect", "ref.npz"}).status;
  };
  EXPECT_EQ(status_for({{"flat", images_.reshape({2, 4})}}), 0);
  EXPECT_EQ(status_for({{"flat", images_.reshape({8})}}), 1);
  EXPECT_EQ(status_for({{"flatt", images_.reshape({2, 4})}}), 1);
  EXPECT_EQ(status_for({}), 1);
}

TEST_F(RunCommand, NoClassIsNamedForScoresThatAreNotNumbers) {
  save_npy(Tensor::full(DType::F32, {1, 1, 2, 2}, NAN), folder_ / "nan.npy");
  expect_failure(1, {"run", "sides.weft", "nan.npy"}, {"for 0", "not finite"});
}

TEST_F(RunCommand, NamesStayTextAndColumnsStayStraight) {
  ComputationGraph graph = sides({"batch", 1, 2, 2});
  graph.set_metadata({.class_names = {"左", "\x1b[2J\xff"}, .image = ImagePreprocessing{}});
  save(graph, folder_ / "модель 1.weft");
  std::filesystem::rename(folder_ / "left.png", folder_ / "a\nb");
  EXPECT_EQ(output_of({"run", "модель 1.weft", "a\nb"}),
            "file    class        probability  score\n"
            "a\\x0ab  左                 88.1%  2.000\n"
            "        \\x1b[2J\\xff        11.9%  0.000\n");
  expect_failure(1, {"run", "sides.weft", "\x1b[2J"}, {"\\x1b[2J"});
}

TEST_F(RunCommand, LogitsThatHappenToAddUpToOneAreStillLogits) {
  // 1 / (1 + exp(0.1 - 0.9)) = 0.690
  save_npy(Tensor::of<float>({1, 1, 2, 2}, {0.9, 0.1, 0, 0}), folder_ / "one.npy");
  EXPECT_THAT(output_of({"run", "sides.weft", "one.npy"}), HasSubstr("69.0%"));
}

}  // namespace
}  // namespace weft::test
