// Every op's gradient against finite differences. A new op needs a line in `op_cases`.
#include <set>

#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/op_cases.h"
#include "weft/graph/lowering.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/training/gradient_check.h"
#include "weft/ops/ir/op.h"
#include "weft/ops/math.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

class EveryOp : public testing::TestWithParam<OpCase> {};

TEST_P(EveryOp, HasTheGradientOfFiniteDifferences) {
  const std::vector<Tensor> inputs = GetParam().inputs();
  const ComputationGraph graph = graph_of(Formula{GetParam().compute}, inputs);
  const Batch batch(numbered(inputs), {{"v", random_floats(graph.outputs()[0].type.shape(), 99)}});
  const GradientCheck check =
      check_gradients(graph, {.loss = Upstream{}}, batch, {.tolerance = 2e-3});
  EXPECT_EQ(check.failures, "");
  EXPECT_GT(check.checked, 0);
}

TEST_P(EveryOp, GivesTheSameResultWhenFoldedAsAConstant) {
  const std::vector<Tensor> inputs = GetParam().inputs();
  const Formula of_constants{[&](Inputs x) {
    std::vector<Value> constants;
    constants.reserve(inputs.size());
    for (const Tensor& input : inputs) constants.push_back(constant(x[0], input));
    return GetParam().compute(constants);
  }};
  EXPECT_EQ(difference(run(of_constants, {inputs[0]}), run(Formula{GetParam().compute}, inputs)),
            "");
}

TEST_P(EveryOp, SurvivesAFile) {
  const std::vector<Tensor> inputs = GetParam().inputs();
  const Formula formula{GetParam().compute};
  const ScratchFolder folder;
  save(graph_of(formula, inputs), folder / "model.weft");
  const Model loaded(load(folder / "model.weft"));
  EXPECT_EQ(difference(loaded.run(numbered(inputs)).at("v"), run(formula, inputs), 0), "");
}

INSTANTIATE_TEST_SUITE_P(Table, EveryOp, testing::ValuesIn(op_cases()),
                         [](const auto& info) { return info.param.name; });

TEST(OpTable, HoldsEveryOpThatAGraphCanContain) {
  // The first take no floating-point input to differentiate, and the others have no gradient.
  std::set<std::string_view> covered = {"size",
                                        "random_uniform",
                                        "settle",
                                        "xor",
                                        "bit_cast",
                                        "cumulative_product",
                                        "scatter_multiply",
                                        "scatter_min",
                                        "scatter_max",
                                        "loop",
                                        "true_positions",
                                        "distinct_rows",
                                        "suppress",
                                        "tree_leaves"};
  // Rounding has no derivative. quantization_test.cc checks what stands in for one.
  covered.insert({"quantize", "dequantize", "unpack", "choose_steps", "exact"});
  covered.insert("if");        // It vanishes before differentiation, which control_test.cc checks.
  covered.insert("gradient");  // It has cases, but lowering gives it another name.
  for (const OpCase& each : op_cases()) {
    const internal::Function function =
        internal::lower(graph_of(Formula{each.compute}, each.inputs()).data(), {});
    for (const internal::Node& node : function.nodes) covered.insert(node.op->name);
  }
  for (const internal::Op* op : internal::all_ops()) {
    EXPECT_TRUE(op->compiler_only || covered.contains(op->name)) << op->name;
  }
}

TEST(GradientCheck, FindsAWrongGradient) {
  // It computes x squared, but differentiates only one factor.
  const Formula half_right{[](Inputs x) { return x[0] * stop_gradient(x[0]); }};
  const std::vector<Tensor> inputs = {floats({1, 2}, {1, 3})};
  const GradientCheck check = check_gradients(graph_of(half_right, inputs), {.loss = Upstream{}},
                                              {numbered(inputs), {{"v", floats({1, 2}, {1, 1})}}});
  EXPECT_FALSE(check);
  EXPECT_THAT(check.failures,
              testing::ContainsRegex("'0', element 1: the gradient is 3, .* give (6|5.99)"));
}

}  // namespace
}  // namespace weft::test
