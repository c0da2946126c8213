// What must hold of every vertex.
#include <set>

#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "tests/support/vertex_cases.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/training/gradient_check.h"
#include "weft/graph/vertices/registry.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

class EveryVertex : public testing::TestWithParam<VertexCase> {
 protected:
  Batch batch() const {
    const Shape shape = Model(graph_).run(inputs_).at("v").shape();
    return {inputs_, {{"v", random_floats(shape, 99)}}};
  }

  ComputationGraph graph_ = GetParam().graph();
  NamedTensors inputs_ = GetParam().inputs();
};

TEST_P(EveryVertex, HasTheGradientsOfFiniteDifferences) {
  const GradientCheck check =
      check_gradients(graph_, {.loss = Upstream{}}, batch(), {.elements = 8});
  EXPECT_EQ(check.failures, "");
  EXPECT_GT(check.checked, 0);
}

TEST_P(EveryVertex, GivesTheSameBitsAfterSavingAndLoading) {
  const ScratchFolder folder;
  save(graph_, folder / "model.weft");
  const ComputationGraph loaded = load(folder / "model.weft");
  EXPECT_EQ(loaded.node("v").vertex.attributes(), graph_.node("v").vertex.attributes());
  EXPECT_TRUE(identical(Model(loaded).run(inputs_).at("v"), Model(graph_).run(inputs_).at("v")));
}

TEST_P(EveryVertex, GivesTheSameResultsWithoutTheOptionalPasses) {
  const CompileOptions plain = CompileOptions::unoptimized();
  EXPECT_EQ(difference(Model(graph_).run(inputs_), Model(graph_, {.compile = plain}).run(inputs_)),
            "");
  const LossGradients fast = Trainer(graph_, {.loss = Upstream{}}).gradients(batch());
  const LossGradients slow =
      Trainer(graph_, {.loss = Upstream{}, .compile = plain}).gradients(batch());
  ASSERT_EQ(fast.parameters.names(), slow.parameters.names());
  for (const auto& [name, gradient] : fast.parameters) {
    if (name.ends_with("key.bias")) {
      // It adds the same to all scores of a query, which a softmax ignores. The rest is rounding.
      EXPECT_THAT(gradient.to_vector<float>(), testing::Each(testing::FloatNear(0, 1e-6))) << name;
    } else {
      EXPECT_EQ(difference(gradient, slow.parameters.at(name), 1e-4), "") << name;
    }
  }
  EXPECT_EQ(difference(fast.inputs, slow.inputs, 1e-4), "");
}

INSTANTIATE_TEST_SUITE_P(Table, EveryVertex, testing::ValuesIn(vertex_cases()),
                         [](const auto& info) { return info.param.name; });

/// The first `steps` steps of one example.
Tensor cut(const Tensor& sequences, int64_t example, int64_t steps) {
  AxisVector sizes = sequences.shape().sizes();
  sizes.erase(0);
  const Tensor part = sequences.rows(example, example + 1).reshape(Shape(sizes)).rows(0, steps);
  return part.reshape(sequences.shape().with_size(0, 1).with_size(1, steps));
}

TEST(MaskedVertices, GiveEachExampleWhatItWouldGetUnpadded) {
  for (const VertexCase& padded : vertex_cases()) {
    if (!padded.masked || padded.name == "drop_mask") continue;
    SCOPED_TRACE(padded.name);
    const NamedTensors inputs = padded.inputs();
    const Model::MaskedOutputs together = Model(padded.graph()).run_with_masks(inputs);
    const Tensor& outputs = together.outputs.at("v");

    for (int64_t example = 0; example < outputs.shape()[0]; ++example) {
      std::vector<Tensor> alone;
      for (const auto& [name, tensor] : inputs) {
        if (name != "mask")
          alone.push_back(cut(tensor, example, present_steps(example, tensor.shape()[1])));
      }
      ComputationGraph unmasked = graph_of(padded.vertex, alone);
      unmasked.set_weights(padded.graph().weights());
      const Tensor expected = Model(unmasked).run(numbered(alone)).at("v");
      if (expected.rank() == 2) {
        EXPECT_EQ(difference(outputs.rows(example, example + 1), expected), "");
        continue;
      }
      const int64_t steps = expected.shape()[1];
      EXPECT_EQ(difference(cut(outputs, example, steps), expected), "");
      std::vector<int> mask(outputs.shape()[1]);
      std::fill_n(mask.begin(), steps, 1);
      EXPECT_EQ(together.masks.at("v").rows(example, example + 1).to_vector<int>(), mask);
    }
  }
}

TEST(VertexTable, HoldsEveryBuiltInVertex) {
  // Its gradient is not a derivative, so quantization_test.cc checks it.
  // Positions are no floats, so the next two are checked within language models.
  std::set<std::string> covered = {"Rounding", "Positions", "Rotary"};
  for (const VertexCase& each : vertex_cases()) {
    const ComputationGraph graph = each.graph();
    for (const GraphNode& node : graph.nodes()) covered.insert(node.vertex.type());
  }
  EXPECT_THAT(covered, testing::UnorderedElementsAreArray(internal::built_in_types()));
}

}  // namespace
}  // namespace weft::test
