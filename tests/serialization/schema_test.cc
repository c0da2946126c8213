// .weft files as other programs see and make them: through proto/model_file.proto and protoc.
#include <cstring>

#include <xxhash.h>

#include "tests/serialization/checks.h"
#include "tests/serialization/graphs.h"
#include "tests/support/program.h"
#include "weft/graph/runtime/model.h"
#include "weft/serialization/model_file.h"
#include "weft/serialization/native/container.h"
#include "weft/serialization/native/description.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

/// y = x * c for a constant c, as a vertex whose type no program knows.
constexpr std::string_view kForeignModel = R"(
  graph {
    inputs { name: "x" type { dtype: "f32" sizes { name: "batch" } sizes { number: 2 } } }
    vertices {
      name: "y" type: "elsewhere.Scale" inputs: "x"
      inference { FUNCTION }
      training { FUNCTION }
    }
    outputs { name: "y" type { dtype: "f32" } }
  }
  tensors { dtype: "f32" shape: 2 })";
constexpr std::string_view kForeignFunction = R"(
  inputs { role: "data" name: "0" type { dtype: "f32" sizes { name: "batch" } sizes { number: 2 } } }
  constants: 0
  nodes { op: "multiply" inputs: [0, 1] result_count: 1 }
  outputs { role: "data" name: "output" value: 2 })";

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

class Schema : public testing::Test {
 protected:
  static std::string run_protoc(const std::string& action, const std::filesystem::path& input) {
    const Outcome outcome =
        run_program({protoc(), "--" + action + "=weft.proto.ModelFile", "model_file.proto"},
                    source_folder() / "proto", input);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  /// Loads a file whose checksums are right, whatever its description says.
  ComputationGraph load_as_written(const internal::Description& description) {
    internal::ContainerWriter file(folder_.write("model.weft", ""), description.bytes);
    for (const Tensor& tensor : description.tensors) file.write_tensor(tensor);
    file.finish();
    return load(path_);
  }

  ComputationGraph load_text(const std::string& text) {
    return load_as_written({.bytes = run_protoc("encode", folder_.write("text", text)),
                            .tensors = {Tensor::of<float>({2}, {10, 100})}});
  }

  const ScratchFolder folder_;
  const std::filesystem::path path_ = folder_ / "model.weft";
  const std::string foreign_ =
      replace_all(std::string(kForeignModel), "FUNCTION", kForeignFunction);
};

TEST_F(Schema, ProtocDecodesASavedFile) {
  save(one_dense_layer(), path_);
  const std::string text = run_protoc("decode", path_);
  EXPECT_THAT(text, testing::StartsWith("magic: \"weft\"\nformat_version: 2\ngraph {"));
  EXPECT_THAT(text, HasSubstr("type: \"Dense\""));
  EXPECT_THAT(text, HasSubstr(R"(blocks: "\000\000\200?\000\000\000@")"));  // 1.0f and 2.0f
  EXPECT_THAT(text, testing::EndsWith(join_text("file_bytes: ", file_size(path_), "\n")));
  // protoc shows a field that the schema lacks by its number.
  EXPECT_THAT(text, testing::Not(testing::ContainsRegex("\n *[0-9]+(:| \\{)")));
}

TEST_F(Schema, EveryWeightLiesAtAMultipleOf64Bytes) {
  ComputationGraph graph = small_cnn();
  for (uint64_t seed = 0; const auto& [name, weight] : graph.weights()) {
    graph.set_weight(name, random_input(weight.shape(), ++seed));
  }
  save(graph, path_);
  const std::string bytes = read_file(path_);
  for (const auto& [name, weight] : graph.weights()) {
    EXPECT_EQ(bytes.find(internal::bytes_of(weight)) % 64, 0) << name;
  }
}

TEST_F(Schema, ChecksumsAreAsTheSchemaSays) {
  save(one_dense_layer(), path_);
  const std::string bytes = read_file(path_);
  const std::string text = run_protoc("decode", path_);
  size_t start = 0;
  uint64_t seed = 0;
  for (size_t at = 0; (at = text.find("checksums: ", at + 1)) != std::string::npos;) {
    const uint64_t stated = std::stoull(text.substr(at + std::strlen("checksums: ")));
    const size_t end = bytes.find(reinterpret_cast<const char*>(&stated), start, 8) - 1;
    EXPECT_EQ(XXH3_64bits_withSeed(&bytes[start], end - start, seed), stated);
    start = end + 9;
    seed = stated;
  }
  EXPECT_EQ(start + 9, bytes.size());
}

TEST_F(Schema, AModelWrittenFromTheSchemaAloneRuns) {
  const Tensor y = Model(load_text(foreign_)).run(Tensor::of<float>({1, 2}, {3, 4}));
  EXPECT_THAT(y.to_vector<float>(), testing::ElementsAre(30, 400));
}

TEST_F(Schema, AWrongDescriptionIsRefusedByItsCause) {
  const std::array<std::string, 3> cases[] = {
      {"constants: 0", "constants: 7", "tensor 7"},
      {"inputs: [0, 1]", "inputs: [0, 2]", "value 2"},
      {"value: 2", "value: 3", "value 3"},
      {"result_count: 1", "result_count: 2", "not 2"},
      {"\"multiply\"", "\"teleport\"", "teleport"},
      {"result_count: 1", "attributes { name: \"a\" }", "'a' has no value"},
      {"role: \"data\"", "role: \"ghost\"", "ghost"},
      {"\"f32\" shape", "\"f31\" shape", "f31"},
      {"shape: 2", "shape: -2", "-2"},
      {"shape: 2", "shape: [1000000, 1000000]", "no room"},
      {"number: 2", "number: -5", "-5"},
      {"outputs { name: \"y\"", "outputs { name: \"z\"", "'z'"},
      {"inputs: \"x\"", "inputs: \"y\"", "cycle"},
      {"outputs { name", "weights { name: \"stray\" } outputs { name", "stray"},
  };
  for (const auto& edit : cases) {
    EXPECT_THAT([&] { load_text(replace_all(foreign_, edit[0], edit[1])); },
                refuses<Error>("model.weft: ", edit[2]))
        << edit[1];
  }
}

TEST_F(Schema, NoChangeToADescriptionGetsPastAnError) {
  for (const auto make : {small_cnn, with_custom_vertex}) {
    const internal::Description original = internal::encode({make()});
    const Random random(5);
    int refused = 0;
    for (size_t position = 0; position < original.bytes.size(); ++position) {
      internal::Description altered = original;
      altered.bytes[position] = static_cast<char>(random.bits(position) % 16);
      try {
        load_as_written(altered);
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, original.bytes.size() / 2);
  }
}

}  // namespace
}  // namespace weft::test
