// weft new and weft train.
#include <cmath>

#include <nlohmann/json.hpp>

#include "tests/support/graphs.h"
#include "tests/tools/cli.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using Json = nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class TrainCommand : public Cli {
 protected:
  TrainCommand() {
    write_shop("shop.csv");
    write_stripes("stripes", {"high", "low", "middle"});
  }

  /// Trains `model` into out.weft, and returns what it says on stderr.
  std::string train(const std::string& model, const std::string& data, Words flags = {}) const {
    flags.insert(flags.begin(),
                 {"train", model, "--data", data, "-o", "out.weft", "--threads", "1"});
    return notes_of(flags);
  }

  double score(const std::string& data, const std::string& measure) const {
    const Outcome outcome = weft({"eval", "out.weft", "--data", data, "--json"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return Json::parse(outcome.out).at(measure).get<double>();
  }

  /// "hidden" and then "last", on an input "x".
  void save_mlp(const std::string& name, const Sizes& sizes, const Dense& last,
                const Metadata& metadata = {}) const {
    GraphBuilder g;
    const auto flat = g.add("flat", Flatten{}, g.input("x", sizes));
    const auto hidden = g.add("hidden", Dense{.units = 32, .activation = Activation::Relu}, flat);
    save(g.build({g.add("last", last, hidden)}, {.metadata = metadata}), folder_ / name);
  }

  /// Points in the plane. The label "last" says which coordinate is larger.
  void write_points(const std::string& name) const {
    const Tensor points = random_floats({200, 2});
    std::vector<int64_t> larger(200);
    for (size_t i = 0; i < larger.size(); ++i) {
      larger[i] = points.values<float>()[2 * i + 1] > points.values<float>()[2 * i] ? 1 : 0;
    }
    save_npz({{"x", points}, {"last", Tensor::of({200}, larger)}}, folder_ / name);
  }

  /// The points as "x", and as "y" the `width` numbers that `label` gives for each.
  void write_labelled(DType dtype, int64_t width, const auto& label) const {
    const Tensor points = random_floats({200, 2});
    const std::vector<double> xy = points.to_vector<double>();
    std::vector<double> labels;
    for (size_t i = 0; i < xy.size(); i += 2) {
      for (const double value : label(xy[i], xy[i + 1])) labels.push_back(value);
    }
    save_npz({{"x", points}, {"y", Tensor::of({200, width}, labels).cast(dtype)}},
             folder_ / "d.npz");
  }

  ComputationGraph result() const { return load(folder_ / "out.weft"); }
};

TEST_F(TrainCommand, ATableIsLearnedAndANewExportIsScored) {
  notes_of({"new", "--data", "shop.csv", "--target", "kind", "--id", "name", "--ignore", "price",
            "-o", "new.weft"});
  EXPECT_THAT(train("new.weft", "shop.csv"), HasSubstr("epoch 10/10"));
  folder_.write("export.csv", "Colour;Note;Size\nred;a;1500\nblue;b;1500\nblue;c;8000\n");
  EXPECT_THAT(output_of({"run", "out.weft", "export.csv", "--format", "csv"}),
              testing::ContainsRegex("2,big,.*3,small,.*4,big,"));
}

TEST_F(TrainCommand, ARegressionPredictsInTheTargetsOwnUnits) {
  notes_of({"new", "--data", "shop.csv", "--target", "price", "--ignore", "name", "--ignore",
            "kind", "-o", "new.weft"});
  train("new.weft", "shop.csv", {"--epochs", "40"});
  EXPECT_GT(score("shop.csv", "r_squared"), 0.99);
  folder_.write("one.csv", "size,colour\n7000,red\n");
  output_of({"run", "out.weft", "one.csv", "-o", "price.npy"});
  EXPECT_NEAR(load_npy(folder_ / "price.npy").item<double>(), 7000 * 30 + 50000, 8000);
}

TEST_F(TrainCommand, ANewResNetLearnsAFolderOfPictures) {
  EXPECT_THAT(notes_of({"new", "--data", "stripes", "--widths", "8,16", "-o", "new.weft"}),
              HasSubstr("ResNet"));
  train("new.weft", "stripes", {"--epochs", "30", "--batch", "12"});
  EXPECT_EQ(score("stripes", "accuracy"), 1);
}

TEST_F(TrainCommand, ANewNetworkStandardisesArraysItself) {
  const Tensor x = random_floats({200, 1}, 0, 5000, 6000);
  Tensor y = x.clone();
  for (float& value : y.mutable_values<float>()) value = 1e6F - 100 * value;
  save_npz({{"x", x}, {"y", y}}, folder_ / "line.npz");
  notes_of({"new", "--data", "line.npz", "--target", "y", "-o", "new.weft"});
  train("new.weft", "line.npz");
  EXPECT_GT(score("line.npz", "r_squared"), 0.99);
}

TEST_F(TrainCommand, TheDefaultsSuitLogitsProbabilitiesAndOneScore) {
  write_points("points.npz");
  using enum Activation;
  for (const Dense& last :
       {Dense{2}, Dense{2, Softmax}, Dense{2, LogSoftmax}, Dense{1}, Dense{1, Sigmoid}}) {
    save_mlp("mlp.weft", {"batch", 2}, last);
    train("mlp.weft", "points.npz", {"--epochs", "30"});
    EXPECT_GT(score("points.npz", "accuracy"), 0.95) << to_string(Vertex(last).attributes());
  }
}

TEST_F(TrainCommand, ZerosAndOnesAreClassesWhateverTheirType) {
  const auto learns = [&](int64_t scores, const std::string& loss) {
    save_mlp("mlp.weft", {"batch", 2}, Dense{scores});
    EXPECT_THAT(train("mlp.weft", "d.npz", {"--epochs", "40"}), HasSubstr(loss + ", AdamW"));
    EXPECT_GT(score("d.npz", "accuracy"), 0.9) << loss;
  };
  for (const DType dtype : {DType::F32, DType::U8}) {
    write_labelled(dtype, 1, [](double a, double b) { return std::vector{a > b}; });
    learns(1, "binary");
    EXPECT_THAT(train("mlp.weft", "d.npz", {"--task", "regression"}), HasSubstr("mse, AdamW"));
    write_labelled(dtype, 2, [](double a, double b) { return std::vector{a > b, a > -b}; });
    learns(2, "binary");
    write_labelled(dtype, 3, [](double a, double b) { return std::vector{a > b, false, a <= b}; });
    learns(3, "cross-entropy");
    save_mlp("mlp.weft", {"batch", 2}, Dense{3, Activation::Sigmoid});
    EXPECT_THAT(train("mlp.weft", "d.npz"), HasSubstr("binary, AdamW"));
    std::filesystem::remove(folder_ / "out.weft");
    notes_of({"new", "--data", "d.npz", "-o", "out.weft", "--threads", "1"});
    EXPECT_EQ(to_string(result().outputs()[0].type), "f32[batch,3]");
  }
}

TEST_F(TrainCommand, IntegersThatTheScoresCannotTellApartAreQuantities) {
  for (const double offset : {0, 5}) {
    for (const int64_t width : {1, 2}) {
      write_labelled(DType::I32, width, [&](double a, double) {
        return std::vector(width, std::round(4 * a + offset));
      });
      save_mlp("mlp.weft", {"batch", 2}, Dense{width});
      train("mlp.weft", "d.npz", {"--epochs", "40", "--rate", "0.05"});
      EXPECT_GT(score("d.npz", "r_squared"), 0.9) << offset << ' ' << width;
    }
  }
  save_mlp("mlp.weft", {"batch", 2}, Dense{1, Activation::Sigmoid});
  write_labelled(DType::I32, 1, [](double a, double b) { return std::vector{a > b ? 1 : 2}; });
  expect_failure(1, {"train", "mlp.weft", "--data", "d.npz", "-o", "out.weft"}, {"label 2"});
}

TEST_F(TrainCommand, ANewHeadSuitsTheArraysAndNotTheOldHead) {
  save_mlp("one.weft", {"batch", 2}, Dense{1});
  write_labelled(DType::I64, 1, [](double a, double b) { return std::vector{a > b ? 2 : 0}; });
  train("one.weft", "d.npz", {"--new-head"});
  EXPECT_THAT(result().metadata().class_names, ElementsAre("0", "1", "2"));

  save_mlp("three.weft", {"batch", 2}, Dense{3});
  write_labelled(DType::F32, 1, [](double a, double b) { return std::vector{a + b}; });
  train("three.weft", "d.npz", {"--new-head", "--epochs", "30"});
  EXPECT_GT(score("d.npz", "r_squared"), 0.9);
}

TEST_F(TrainCommand, StepsLabelledMinus100AreLeftOut) {
  GraphBuilder g;
  save(g.build({g.add("y", Dense{2}, g.input("x", {"batch", 2, 1}))}), folder_ / "steps.weft");
  save_npz({{"x", floats({2, 2, 1}, {1, -1, -1, 1})},
            {"y", Tensor::of<int64_t>({2, 2}, {1, -100, 0, 1})}},
           folder_ / "d.npz");
  train("steps.weft", "d.npz", {"--epochs", "50", "--rate", "0.2"});
  EXPECT_EQ(score("d.npz", "examples"), 3);
  EXPECT_EQ(score("d.npz", "accuracy"), 1);
}

TEST_F(TrainCommand, AFixedBatchSizeIsLiftedOrFilled) {
  write_points("points.npz");
  save_mlp("one.weft", {1, 2}, Dense{2});
  EXPECT_THAT(train("one.weft", "points.npz"), HasSubstr("lifted"));
  save_mlp("seven.weft", {7, 2}, Dense{2});
  EXPECT_THAT(train("seven.weft", "points.npz", {"--validation", "0.2"}),
              HasSubstr("batches of 7"));
  EXPECT_GT(score("points.npz", "accuracy"), 0.95);
  EXPECT_EQ(score("points.npz", "examples"), 200);
}

TEST_F(TrainCommand, AModelWithoutPreprocessingKeepsTheNumbersItWasTrainedOn) {
  std::string text = "a,b,sum\n";
  for (int i = 0; i < 60; ++i)
    text += join_text(100 + i, ',', i % 7 * 50, ',', 100 + i + i % 7 * 50, '\n');
  folder_.write("sums.csv", text);
  GraphBuilder g;
  ComputationGraph adder =
      g.build({g.add("y", Dense{.units = 1, .bias = false}, g.input("x", {"batch", 2}))});
  adder.set_weight("y.weight", floats({1, 2}, {1, 1}));
  save(adder, folder_ / "adder.weft");
  EXPECT_THAT(train("adder.weft", "sums.csv", {"--target", "sum"}), HasSubstr("stay unscaled"));
  EXPECT_NEAR(Model(result()).run(floats({1, 2}, {120, 80})).item<double>(), 200, 5);

  save_mlp("untrained.weft", {"batch", 2}, Dense{1});
  EXPECT_THAT(train("untrained.weft", "sums.csv", {"--target", "sum", "--epochs", "100"}),
              HasSubstr("standardised"));
  EXPECT_GT(score("sums.csv", "r_squared"), 0.95);
}

TEST_F(TrainCommand, OtherClassesNeedANewHeadWhichKeepsNameAndSoftmax) {
  save_mlp("pets.weft", {"batch", 1, 8, 8}, Dense{2, Activation::Softmax},
           {.class_names = {"cat", "dog"}, .image = ImagePreprocessing{}});
  expect_failure(1, {"train", "pets.weft", "--data", "stripes", "-o", "out.weft"},
                 {"high", "cat", "--new-head"});

  train("pets.weft", "stripes", {"--new-head", "--head-only"});
  const ComputationGraph graph = result();
  EXPECT_THAT(graph.metadata().class_names, ElementsAre("high", "low", "middle"));
  EXPECT_EQ(graph.outputs()[0].name, "last");
  EXPECT_EQ(graph.node("last").vertex.as<Dense>()->activation, Activation::Softmax);
  EXPECT_TRUE(identical(graph.weight("hidden.weight"),
                        load(folder_ / "pets.weft").weight("hidden.weight")));
  EXPECT_EQ(graph.num_trained_parameters(), graph.num_parameters());
}

TEST_F(TrainCommand, AHeadIsFoundBehindPoolingInBuiltAndImportedModels) {
  GraphBuilder g;
  auto x = g.input("image", {"batch", 1, 8, 8});
  x = g.add("body", Conv2d{.channels = 16, .kernel = 8, .activation = Activation::Tanh}, x);
  x = g.add("relu", ActivationVertex{Activation::Relu},
            g.add("classes", Conv2d{.channels = 5, .kernel = 1}, x));
  x = g.add("out", ActivationVertex{Activation::LogSoftmax}, g.add("pool", GlobalAveragePool{}, x));
  for (const std::string name : {"squeeze.weft", "squeeze.onnx"}) {
    save(g.build({x}), folder_ / name);
    EXPECT_THAT(train(name, "stripes", {"--epochs", "30"}), HasSubstr("a new head reads 'body'"));
    EXPECT_EQ(to_string(result().outputs()[0].type), "f32[batch,3]");
    EXPECT_EQ(result().node("out").vertex.as<Dense>()->activation, Activation::LogSoftmax);
    EXPECT_EQ(score("stripes", "accuracy"), 1);
  }
}

TEST_F(TrainCommand, WhereNoLastLayerIsFoundTheFeaturesCanBeNamed) {
  GraphBuilder g;
  const auto flat = g.add("flat", Flatten{}, g.input("image", {"batch", 1, 8, 8}));
  const auto sum =
      g.add("sum", ElementWiseVertex{}, g.add("a", Dense{8}, flat), g.add("b", Dense{8}, flat));
  save(g.build({sum}), folder_ / "twin.weft");
  expect_failure(1, {"train", "twin.weft", "--data", "stripes", "-o", "out.weft"}, {"--features"});
  train("twin.weft", "stripes", {"--features", "sum", "--freeze", "a"});
  const ComputationGraph before = load(folder_ / "twin.weft");
  EXPECT_THAT(result().node("logits").inputs, ElementsAre("sum"));
  EXPECT_TRUE(identical(result().weight("a.weight"), before.weight("a.weight")));
  EXPECT_FALSE(identical(result().weight("b.weight"), before.weight("b.weight")));
}

TEST_F(TrainCommand, PatienceStopsWhenValidationGetsWorse) {
  save_mlp("mlp.weft", {"batch", 1, 8, 8}, Dense{3});
  write_stripes("swapped", {"low", "middle", "high"});
  const std::string said = train("mlp.weft", "stripes",
                                 {"--validation", "swapped", "--patience", "2", "--epochs", "500"});
  EXPECT_THAT(said, HasSubstr("stopped early"));
  EXPECT_THAT(said, testing::Not(HasSubstr("epoch 100/")));
}

TEST_F(TrainCommand, CtrlCLeavesACheckpointThatResumesExactly) {
  write_points("points.npz");
  save_mlp("mlp.weft", {"batch", 2}, Dense{2});
  // The run cannot end before the signal, since its lines overfill a pipe that nobody reads yet.
  const Outcome stopped = shell(R"sh(mkfifo lines
    "$weft" train mlp.weft --data points.npz -o out.weft --threads 1 --epochs 3000 --batch 80 2> lines &
    exec 3< lines; grep -q ^epoch <&3; kill -INT $!; tail -n 1 <&3; wait $!)sh");
  EXPECT_EQ(stopped.status, 130);
  EXPECT_THAT(stopped.out, HasSubstr("--resume out.weft.checkpoint"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out.weft"));

  expect_failure(1,
                 {"train", "mlp.weft", "--data", "points.npz", "-o", "out.weft", "--seed", "1",
                  "--resume", "out.weft.checkpoint"},
                 {"seed 0", "seed 1"});
  EXPECT_THAT(train("mlp.weft", "points.npz",
                    {"--epochs", "3000", "--batch", "80", "--resume", "out.weft.checkpoint"}),
              testing::Not(HasSubstr("epoch 1/")));
  const std::string resumed = read_file(folder_ / "out.weft");
  train("mlp.weft", "points.npz", {"--epochs", "3000", "--batch", "80", "-q"});
  EXPECT_TRUE(resumed == read_file(folder_ / "out.weft"));
}

TEST_F(TrainCommand, MistakesAreRefusedBeforeTrainingAndKeepTheOldModel) {
  folder_.write("out.weft", "old");
  save_mlp("mlp.weft", {"batch", 2}, Dense{2});
  const auto refuses = [&](int status, Words flags, const Words& texts) {
    flags.insert(flags.begin(), {"train", "mlp.weft"});
    expect_failure(status, flags, texts);
  };
  refuses(1, {"--data", "shop.csv", "-o", "absent/out.weft"}, {"absent"});
  refuses(2, {"--data", "shop.csv", "-o", "out.weft", "--validation", "20"}, {"--validation"});
  refuses(1, {"--data", "shop.csv", "-o", "out.weft"}, {"--target"});
  refuses(1, {"--data", "shop.csv", "-o", "out.weft", "--target", "kind"},
          {"size, colour, price", "f32[batch,2]"});
  EXPECT_EQ(read_file(folder_ / "out.weft"), "old");
}

TEST_F(TrainCommand, TheReportHasBothCurvesAndTheValidationResults) {
  save_mlp("mlp.weft", {"batch", 1, 8, 8}, Dense{3});
  train("mlp.weft", "stripes", {"--validation", "0.25", "--report", "page.html"});
  const std::string page = read_file(folder_ / "page.html");
  for (const char* text : {"<g class='blue'><polyline", "<g class='orange'><polyline",
                           "9 validation examples", "Confusion matrix"}) {
    EXPECT_THAT(page, HasSubstr(text));
  }
}

TEST_F(TrainCommand, OneRowWithTwoTagsMakesThemAllSeparateWhereverItLies) {
  save_mlp("mlp.weft", {"batch", 2}, Dense{2});
  for (const int twice : {0, 1, 199}) {
    int row = 0;
    write_labelled(DType::U8, 2, [&](double a, double b) {
      return row++ == twice ? std::vector{true, true} : std::vector{a > b, a <= b};
    });
    EXPECT_THAT(train("mlp.weft", "d.npz", {"--epochs", "1"}), HasSubstr("binary, AdamW"));
  }
  const Tensor point = floats({1, 2}, {0.5, -1});
  save_npy(point, folder_ / "point.npy");
  const Json best =
      Json::parse(output_of({"run", "out.weft", "point.npy", "--top", "1", "--format", "jsonl"}));
  const float score = std::ranges::max(Model(result()).run(point).to_vector<float>());
  EXPECT_NEAR(best["probability"].get<double>(), 1 / (1 + std::exp(-score)), 1e-5);
}

}  // namespace
}  // namespace weft::test
