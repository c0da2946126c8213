// weft inspect and weft bench.
#include <nlohmann/json.hpp>

#include "tests/tools/cli.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using InspectCommand = Cli;

TEST_F(InspectCommand, ShowsPortsClassesAndVertices) {
  const std::string text = output_of({"inspect", "sides.weft"});
  EXPECT_THAT(text, testing::StartsWith("input     image f32[batch,1,2,2]\n"
                                        "output    logits f32[batch,2]\n"
                                        "pictures  pixel * 0.003921569\n"
                                        "classes   left, right\n"));
  EXPECT_THAT(text, HasSubstr("Flatten"));
}

TEST_F(InspectCommand, JsonDescribesTheModelAndKeepsNamesAsText) {
  ComputationGraph graph = sides({"batch", 1, 2, 2});
  graph.set_metadata({.class_names = {"\"\n\x1b左", "\xff"}, .properties = {{"by", "\x1b[2J"}}});
  save(graph, folder_ / "model");
  Json json = Json::parse(output_of({"inspect", "model", "--json"}));
  EXPECT_EQ(json["inputs"].dump(), R"([{"dtype":"f32","name":"image","shape":["batch",1,2,2]}])");
  EXPECT_EQ(json["parameters"], 8);
  EXPECT_EQ(json["vertices"][1]["type"], "Dense");
  EXPECT_EQ(json["vertices"][1]["attributes"]["units"], 2);
  EXPECT_EQ(json["class_names"], Json::array({"\"\n\x1b左", "\uFFFD"}));
  EXPECT_THAT(output_of({"inspect", "model"}), testing::Not(HasSubstr("\x1b")));
}

class BenchCommand : public Cli {
 protected:
  /// open.weft has open sizes, and 3 * 2 + 3 + 3 + 3 parameters that are all frozen.
  BenchCommand() {
    GraphBuilder g;
    const auto image = g.input("image", {"batch", 2, "height", "width"});
    const auto conv = g.add("conv", Conv2d{.channels = 3, .kernel = 1}, image);
    ComputationGraph graph = g.build({g.add("norm", BatchNorm{}, conv)});
    graph.freeze();
    save(graph, folder_ / "open.weft");
  }

  Json report(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"bench", "--seconds", "0.01", "--json"});
    return Json::parse(output_of(arguments));
  }
};

TEST_F(BenchCommand, JsonHasEveryFigureOfTheContract) {
  Json json = report({"sides.weft", "--threads", "1", "--precision", "f32"});
  for (const char* key : {"median_ms", "p99_ms", "load_ms", "first_call_ms", "peak_rss_mb"}) {
    EXPECT_GT(json.at(key).get<double>(), 0) << key;
  }
  EXPECT_GE(json["p99_ms"], json["median_ms"]);
  EXPECT_EQ(json["threads"], 1);
  EXPECT_EQ(json["shapes"].dump(), R"({"image":[1,1,2,2]})");
  EXPECT_THAT(output_of({"bench", "sides.weft", "--seconds", "0.01"}), HasSubstr("median"));
}

TEST_F(BenchCommand, OneShapeSettlesTheNamedSizesOfTheOtherInputs) {
  EXPECT_EQ(report({"--shape", "b=7,2", "pair.weft"})["shapes"].dump(), R"({"a":[7,2],"b":[7,2]})");
}

TEST_F(BenchCommand, TrainingCoversFrozenWeightsToo) {
  EXPECT_EQ(report({"open.weft", "--train", "--shape", "image=2,2,4,5"})["trained_parameters"], 15);
  EXPECT_EQ(report({"sides.weft", "--train"})["trained_parameters"], 8);
}

TEST_F(BenchCommand, ShapesThatAreMissingOrWrongAreRefused) {
  expect_failure(1, {"bench", "open.weft"}, {"f32[batch,2,height,width]", "--shape image="});
  expect_failure(1, {"bench", "open.weft", "--shape", "x=1"}, {"'x'", "[image]"});
  expect_failure(1, {"bench", "open.weft", "--shape", "image=1,3,4,4"}, {"f32[1,3,4,4]"});
  expect_failure(1, {"bench", "pair.weft", "--train"}, {"no parameters"});
}

}  // namespace
}  // namespace weft::test
