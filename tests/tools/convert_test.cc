// weft convert, and the other subcommands on ONNX files.
#include <nlohmann/json.hpp>

#include "tests/support/graphs.h"
#include "tests/tools/cli.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/io/file_kind.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using Json = nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using ConvertCommand = Cli;

TEST_F(ConvertCommand, ResultsAndPreprocessingSurviveBothWays) {
  const std::string expected = output_of({"run", "sides.weft", "left.png"});
  output_of({"convert", "sides.weft", "sides.ONNX", "--opset", "13"});
  EXPECT_EQ(internal::file_kind(folder_ / "sides.ONNX"), internal::FileKind::Onnx);
  std::filesystem::rename(folder_ / "sides.ONNX", folder_ / "no extension");
  EXPECT_EQ(output_of({"run", "no extension", "left.png"}), expected);
  output_of({"convert", "no extension", "back.weft"});
  EXPECT_EQ(output_of({"run", "back.weft", "left.png"}), expected);
}

TEST_F(ConvertCommand, InspectAndBenchTakeOnnx) {
  output_of({"convert", "sides.weft", "sides.onnx"});
  Json json = Json::parse(output_of({"inspect", "sides.onnx", "--json"}));
  EXPECT_EQ(json["multiply_adds"], 8);
  for (const Json& vertex : json["vertices"]) {
    EXPECT_THAT(vertex["attributes"].dump(), testing::Not(HasSubstr("onnx.")));
  }
  json = Json::parse(output_of({"bench", "sides.onnx", "--train", "--json", "--seconds", "0.01"}));
  EXPECT_EQ(json["trained_parameters"], 8);
}

TEST_F(ConvertCommand, ABatchOfOneIsLiftedOnRequestOrWhenNeeded) {
  save(sides({1, 1, 2, 2}), folder_ / "one.onnx");
  output_of({"convert", "one.onnx", "any.onnx", "--lift-batch"});
  EXPECT_EQ(to_string(load(folder_ / "any.onnx").inputs()[0].type), "f32[batch,1,2,2]");

  output_of({"run", "one.onnx", "left.png"});
  EXPECT_THAT(notes_of({"run", "one.onnx", "left.png", "right.png", "-o", "out.npy"}),
              HasSubstr("lifted"));
  EXPECT_THAT(load_npy(folder_ / "out.npy").to_vector<float>(), ElementsAre(2, 0, 0, 2));
  EXPECT_THAT(notes_of({"bench", "one.onnx", "--shape", "image=4,1,2,2", "--seconds", "0.01"}),
              HasSubstr("lifted"));
}

TEST_F(ConvertCommand, AModelCanBeCutAtAnyTensor) {
  output_of({"convert", "sides.weft", "flat.onnx", "--output", "flat"});
  EXPECT_EQ(output_of({"run", "flat.onnx", "left.png", "--values", "--format", "csv"}),
            "file,flat_0,flat_1,flat_2,flat_3\nleft.png,1,0,1,0\n");
}

}  // namespace
}  // namespace weft::test
