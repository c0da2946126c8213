// weft convert --quantize, and weft train --quantize.
#include <nlohmann/json.hpp>

#include "tests/support/graphs.h"
#include "tests/tools/cli.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class QuantizeFlag : public Cli {
 protected:
  /// The first layer of model.weft ignores a feature that is 1,000 times the others in rows.npy,
  /// and that therefore takes all the steps of its input.
  QuantizeFlag() {
    GraphBuilder g;
    const auto hidden = g.add("first", Dense{.units = 32}, g.input("x", {"batch", 32}));
    ComputationGraph graph = g.build({g.add("second", Dense{.units = 32}, hidden)});
    Tensor weight = random_floats({32, 32});
    for (size_t i = 0; i < 32; ++i) weight.mutable_values<float>()[32 * i] = 0;
    graph.set_weight("first.weight", weight);
    save(graph, folder_ / "model.weft");
    Tensor rows = random_floats({200, 32}, 1);
    for (size_t i = 0; i < 200; ++i) rows.mutable_values<float>()[32 * i] *= 1000;
    save_npy(rows, folder_ / "rows.npy");
  }

  std::vector<std::string> quantized_weights(const std::string& file) const {
    const ComputationGraph graph = load(folder_ / file);
    std::vector<std::string> names;
    for (const auto& [name, weight] : graph.data().weights) {
      if (weight.is_quantized()) names.push_back(name);
    }
    return names;
  }

  double accuracy(const std::string& model) const {
    return nlohmann::json::parse(weft({"eval", model, "--data", "stripes", "--json"}).out)
        .at("accuracy");
  }
};

TEST_F(QuantizeFlag, ReportsSizeSpeedAndAgreement) {
  // Two layers of 32 * 32 weights and 32 biases, and then also 32 scales each.
  EXPECT_THAT(output_of({"convert", "model.weft", "out.weft", "--quantize", "int8"}),
              AllOf(HasSubstr("2.5 KiB of weights, from 8.2 KiB"), HasSubstr("times as fast"),
                    HasSubstr("on made-up inputs")));
  EXPECT_THAT(quantized_weights("out.weft"), ElementsAre("first.weight", "second.weight"));
  output_of({"convert", "model.weft", "out.weft", "--quantize", "int4", "--keep", "second.*"});
  EXPECT_THAT(quantized_weights("out.weft"), ElementsAre("first.weight"));
}

TEST_F(QuantizeFlag, DataKeepsTheLayerThatHurtsInFloats) {
  EXPECT_THAT(
      output_of({"convert", "model.weft", "out.weft", "--quantize", "int8", "--data", "rows.npy"}),
      AllOf(HasSubstr("(tolerance 0.05)"), HasSubstr("on 100 rows"), HasSubstr("first.weight")));
  EXPECT_THAT(quantized_weights("out.weft"), ElementsAre("second.weight"));
}

TEST_F(QuantizeFlag, WhatCannotBeDoneLeavesNoFileAndKeepsTheOriginal) {
  const std::string original = read_file(folder_ / "model.weft");
  const auto fails = [&](int status, std::vector<std::string> words, const std::string& text) {
    words.insert(words.begin(), {"convert", "model.weft"});
    expect_failure(status, words, {text});
  };
  fails(2, {"out.weft", "--quantize", "int2"}, "int4");
  fails(2, {"out.weft", "--data", "rows.npy"}, "--quantize");
  fails(2, {"out.weft", "--quantize", "int8", "--tolerance", "0.1"}, "--tolerance needs --data");
  fails(1, {"out.weft", "--quantize", "int8", "--data", "rows.npy", "--tolerance", "1e-6"},
        "no layer can be quantised");
  fails(2, {"model.weft", "--quantize", "int8"}, "model.weft");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out.weft"));
  EXPECT_EQ(read_file(folder_ / "model.weft"), original);
}

TEST_F(QuantizeFlag, TrainingEndsInAnInt8ModelThatTakesANewHead) {
  write_stripes("stripes", {"high", "low", "middle"});
  notes_of({"new", "--data", "stripes", "--widths", "8,16", "-o", "new.weft"});
  const auto train = [](const std::string& from, const std::string& to, const std::string& flag) {
    return std::vector<std::string>{"train",   from,          "-o",          to,          "--data",
                                    "stripes", "--threads=1", "--epochs=20", "--batch=8", flag};
  };
  expect_failure(2, train("new.weft", "int8.weft", "--quantize=int8"), {"without it first"});
  notes_of(train("new.weft", "f32.weft", "--quiet"));
  EXPECT_THAT(notes_of(train("f32.weft", "int8.weft", "--quantize=int8")),
              HasSubstr("up to 0.0001"));
  const std::vector<std::string> body = quantized_weights("int8.weft");
  EXPECT_GE(body.size(), 4);
  EXPECT_GT(accuracy("int8.weft"), 0.9);

  std::filesystem::remove_all(folder_ / "stripes");
  write_stripes("stripes", {"one", "two"});
  notes_of(train("int8.weft", "headed.weft", "--new-head"));
  EXPECT_EQ(quantized_weights("headed.weft"), body);
  EXPECT_GT(accuracy("headed.weft"), 0.9);
}

}  // namespace
}  // namespace weft::test
