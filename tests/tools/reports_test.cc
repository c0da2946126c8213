// weft inspect and weft bench.
#include <nlohmann/json.hpp>

#include "tests/tools/cli.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/recurrent.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using InspectCommand = Cli;

TEST_F(InspectCommand, ShowsPortsClassesAndVertices) {
  EXPECT_EQ(output_of({"inspect", "sides.weft"}),
            "input     image f32[batch,1,2,2]\n"
            "output    logits f32[batch,2]\n"
            "pictures  resize, bilinear; pixel / 255\n"
            "classes   left, right\n"
            "\n"
            "vertex  type     output        parameters  multiply-adds  inputs\n"
            "flat    Flatten  f32[batch,4]                             image\n"
            "logits  Dense    f32[batch,2]           8              8  flat\n"
            "\n"
            "vertices       1 Dense, 1 Flatten\n"
            "parameters     8, of which 8 are trained\n"
            "multiply-adds  8 for image [1,1,2,2]\n");
}

TEST_F(InspectCommand, CountsMultiplyAddsForTheShapesGiven) {
  GraphBuilder g;
  const auto image = g.input("image", {"batch", 4, "height", "width"});
  const auto conv = g.add("conv", Conv2d{.channels = 6, .kernel = 3, .groups = 2}, image);
  const auto up = g.add("up", ConvTranspose2d{.channels = 5, .kernel = 2, .stride = 2}, conv);
  const auto lstm = g.add("lstm", Lstm{.units = 7}, g.input("steps", {"batch", 9, 3}));
  save(g.build({up, lstm}), folder_ / "both.weft");

  Json json =
      Json::parse(output_of({"inspect", "both.weft", "--json", "--shape", "image=2,4,10,12"}));
  EXPECT_EQ(json["vertices"][0]["multiply_adds"], (2 * 6 * 8 * 10) * (2 * 3 * 3));
  EXPECT_EQ(json["vertices"][1]["multiply_adds"], (2 * 6 * 8 * 10) * (5 * 2 * 2));
  EXPECT_EQ(json["vertices"][2]["multiply_adds"], (2 * 9) * 4 * 7 * (3 + 7));
  expect_failure(1, {"inspect", "both.weft", "--shape", "image=2,3,10,12"}, {"f32[2,3,10,12]"});
}

TEST_F(InspectCommand, TheDrawingKeepsNamesAsText) {
  GraphBuilder g;
  save(g.build({g.add("a\"];\\N&lt;\n", BatchNorm{}, g.input("x", {"batch", 2}))}),
       folder_ / "odd");
  const std::string dot = output_of({"inspect", "odd", "--dot"});
  EXPECT_THAT(
      dot,
      HasSubstr(R"(n1 [label="BatchNorm\na\"];\\N&amp;lt;\\x0a\nf32[batch,2]\n4 parameters")"));
  EXPECT_THAT(dot, HasSubstr("n0 -> n1;"));
  EXPECT_THAT(dot, HasSubstr("n1 -> n2;"));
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

TEST_F(BenchCommand, TokensAndTheirTypesAreValidAndShareTheirSizes) {
  GraphBuilder g;
  const auto ids = g.input("input_ids", {"batch", "steps"}, DType::I64);
  const auto types = g.input("token_type_ids", {"rows", "length"}, DType::I64);
  const auto sum = g.add("sum", ElementWiseVertex{}, g.add("words", Embedding{2, 3}, ids),
                         g.add("kinds", Embedding{1, 3}, types));
  save(g.build({sum}), folder_ / "text.weft");
  EXPECT_EQ(report({"text.weft"})["shapes"].dump(),
            R"({"input_ids":[1,128],"token_type_ids":[1,128]})");
  EXPECT_EQ(report({"text.weft", "--train", "--shape", "input_ids=2,5"})["shapes"].dump(),
            R"({"input_ids":[2,5],"token_type_ids":[2,5]})");
}

TEST_F(BenchCommand, TheProfileNamesEachVertexAndItsKernel) {
  Json first = report({"sides.weft", "--profile"})["profile"].at(0);
  EXPECT_EQ(first["vertex"], "logits");
  EXPECT_EQ(first["type"], "Dense");
  EXPECT_NE(first["kernel"], "");
  EXPECT_GT(first["ms"], 0);
  EXPECT_THAT(output_of({"bench", "sides.weft", "--seconds", "0.01", "--profile", "--train"}),
              HasSubstr("the update of 'logits.weight'"));
}

TEST_F(BenchCommand, WrongShapesAreRefused) {
  expect_failure(1, {"bench", "open.weft", "--shape", "x=1"}, {"'x'", "[image]"});
  expect_failure(1, {"bench", "open.weft", "--shape", "image=1,3,4,4"}, {"f32[1,3,4,4]"});
  expect_failure(1, {"bench", "pair.weft", "--train"}, {"no parameters"});
}

}  // namespace
}  // namespace weft::test
