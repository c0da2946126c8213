// What a release stored must open in every later one. Each folder in stored/ was written once by
// store_files.cc and is never written again, so a failure here is mended in the library.
#include <set>

#include <gmock/gmock.h>

#include "tests/compatibility/training_run.h"
#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "tests/support/own_ops.h"
#include "weft/graph/vertices/registry.h"
#include "weft/graph/vertices/stored_vertex.h"
#include "weft/ops/ir/op.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

/// Processors differ in how they round.
constexpr double kTolerance = 1e-4;

std::vector<fs::path> stored_folders() {
  const fs::directory_iterator entries(source_folder() / "tests/compatibility/stored");
  return {begin(entries), end(entries)};
}

std::vector<std::string> models_in(const fs::path& folder) {
  register_op<Power>();
  std::vector<std::string> names;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == ".weft" && path.stem() != "checkpoint") names.push_back(path.stem());
  }
  EXPECT_GE(names.size(), 4) << folder;
  return names;
}

class Stored : public testing::TestWithParam<fs::path> {
 protected:
  static fs::path file(std::string_view name) { return GetParam() / join_text(name, ".weft"); }
  static NamedTensors arrays(std::string_view name, std::string_view kind) {
    return load_npz(GetParam() / join_text(name, '.', kind, ".npz"));
  }
  /// How `graph` departs from the stored outputs of the model `name`.
  static std::string departure(const ComputationGraph& graph, std::string_view name) {
    return difference(Model(graph).run(arrays(name, "inputs")), arrays(name, "outputs"),
                      kTolerance);
  }

  ScratchFolder scratch_;
};

TEST_P(Stored, ModelsGiveTheirOutputs) {
  for (const std::string& name : models_in(GetParam()))
    EXPECT_EQ(departure(load(file(name)), name), "") << name;
}

TEST_P(Stored, ModelsCanBeSavedAgain) {
  for (const std::string& name : models_in(GetParam())) {
    save(load(file(name)), scratch_ / "again.weft");
    EXPECT_EQ(departure(load(scratch_ / "again.weft"), name), "") << name;
  }
}

TEST_P(Stored, AnImportedModelGoesBackToOnnx) {
  save(load(file("imported")), scratch_ / "back.onnx");
  EXPECT_EQ(departure(load(scratch_ / "back.onnx"), "imported"), "");
}

TEST_P(Stored, ACustomVertexTrainsWithoutItsCode) {
  Trainer trainer(load(file("custom")).with_outputs({"gate"}), {.loss = MeanSquaredError{}});
  const Tensor before = trainer.graph().weight("gate.weight");
  trainer.step(arrays("custom", "inputs").at("x"), Tensor::zeros(DType::F32, {2, 2}));
  EXPECT_NE(difference(trainer.graph().weight("gate.weight"), before), "");
  EXPECT_EQ(trainer.graph().weight("gate.calls").item<float>(), 1);
}

TEST_P(Stored, TheCheckpointKeepsItsDescription) {
  const ComputationGraph graph = load(file("checkpoint"));
  EXPECT_EQ(graph.metadata(), stored_metadata());
  EXPECT_TRUE(graph.node("frozen").frozen);
  EXPECT_TRUE(graph.node("held").statistics_held);
  EXPECT_EQ(graph.node("twin").weights, graph.node("AdamW").weights);
}

TEST_P(Stored, TheCheckpointResumesToTheEndOfItsRun) {
  const TrainingState state = load_checkpoint(file("checkpoint"));
  const NamedTensors expected = arrays("checkpoint", "outputs");
  ASSERT_NE(difference(state.graph.weights(), expected, 100 * kTolerance), "");
  Trainer trainer(state.graph, options_of_the_run());
  trainer.restore(state);
  EXPECT_EQ(trainer.num_steps(), 3);
  complete_the_run(trainer, arrays("checkpoint", "inputs"));
  EXPECT_EQ(difference(trainer.graph().weights(), expected, kTolerance), "");
}

INSTANTIATE_TEST_SUITE_P(Release, Stored, testing::ValuesIn(stored_folders()));

TEST(StoredFiles, HoldEveryVertexAndEveryOp) {
  std::set<std::string, std::less<>> vertices;
  std::set<std::string_view> ops;
  for (const fs::path& folder : stored_folders()) {
    for (const std::string& name : models_in(folder)) {
      for (const auto& stored : internal::store_vertices(load(folder / join_text(name, ".weft")))) {
        vertices.insert(stored.type);
        for (const auto& function : {stored.ops.inference, stored.ops.training}) {
          if (!function) continue;
          for (const internal::Node& node : function->nodes) ops.insert(node.op->name);
        }
      }
    }
  }
  constexpr std::string_view kCure = " is in no stored file; CONTRIBUTING.md says how to add one";
  for (const std::string_view type : internal::built_in_types())
    EXPECT_TRUE(vertices.contains(type)) << type << kCure;
  for (const internal::Op* op : internal::all_ops())
    EXPECT_TRUE(op->compiler_only || ops.contains(op->name)) << op->name << kCure;
}

}  // namespace
}  // namespace weft::test
