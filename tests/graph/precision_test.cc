// Mixed precision. The native kernels run only on a CPU that has them; the rest runs everywhere.
#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/graph/compiler/compile.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/runtime/workspace.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::test {
namespace {

Tensor rounded(const Tensor& tensor) { return tensor.cast(DType::BF16).cast(DType::F32); }

struct Product {
  std::string name;
  /// The two operands, and perhaps a bias.
  std::vector<Shape> shapes;
  std::function<Value(Inputs)> compute;
};

std::vector<Product> products() {
  return {
      {"linear", {{3, 7, 40}, {24, 40}, {24}}, [](Inputs x) { return linear(x[0], x[1], x[2]); }},
      {"matmul", {{7, 40}, {40, 24}}, [](Inputs x) { return matmul(x[0], x[1]); }},
      {"stacks", {{2, 3, 7, 16}, {2, 3, 16, 9}}, [](Inputs x) { return matmul(x[0], x[1]); }},
      {"convolution",
       {{2, 6, 9, 8}, {20, 6, 3, 3}, {20}},
       [](Inputs x) { return convolve(x[0], x[1], x[2], {.stride = 2, .padding = 1}); }},
  };
}

class MixedPrecision : public testing::TestWithParam<Product> {
 protected:
  MixedPrecision() {
    for (const Shape& shape : GetParam().shapes)
      inputs_.push_back(random_floats(shape, inputs_.size()));
    upstream_ = random_floats(graph().outputs()[0].type.shape(), 9);
  }

  ComputationGraph graph() const { return graph_of(Formula{GetParam().compute}, inputs_); }

  /// The result, and the gradients of the two operands.
  NamedTensors outcome(Precision precision) const {
    const CompileOptions options{.precision = precision};
    const NamedTensors gradients = Trainer(graph(), {.loss = Upstream{}, .compile = options})
                                       .gradients({numbered(inputs_), {{"v", upstream_}}})
                                       .inputs;
    return {{"result", Model(graph(), {.compile = options}).run(numbered(inputs_)).at("v")},
            {"left", gradients.at("0")},
            {"right", gradients.at("1")}};
  }

  std::vector<Tensor> inputs_;
  Tensor upstream_;
};

TEST_P(MixedPrecision, SimulatedIsF32OnRoundedOperands) {
  const NamedTensors simulated = outcome(Precision::SimulatedBF16);
  EXPECT_NE(difference(simulated, outcome(Precision::F32)), "");
  for (Tensor* operand : {&inputs_[0], &inputs_[1], &upstream_}) *operand = rounded(*operand);
  EXPECT_EQ(difference(simulated, outcome(Precision::F32)), "");
}

TEST_P(MixedPrecision, NativeIsSimulatedOrElseF32) {
  const Precision expected = has_native_bf16() ? Precision::SimulatedBF16 : Precision::F32;
  EXPECT_EQ(difference(outcome(Precision::BF16), outcome(expected)), "");
}

TEST_P(MixedPrecision, TheNativeOpsRunOrFallBackOnEveryCpu) {
  using namespace internal;
  inputs_[1] = rounded(inputs_[1]);
  FunctionBuilder builder;
  Values arguments;
  std::vector<const void*> externals;
  for (const auto& [name, tensor] : numbered(inputs_)) {
    arguments.push_back(builder.input(Role::Data, name, TensorType::of(tensor)));
    externals.push_back(tensor.data());
  }
  builder.output(Role::Data, "v", GetParam().compute(arguments));
  const Function narrow = lower_precision(builder.finish(), false);
  EXPECT_THAT(to_string(narrow), testing::HasSubstr("_bf16("));

  const Tensor result = Tensor::uninitialized(DType::F32, upstream_.shape());
  externals.push_back(result.data());
  ConstantCache constants;
  Workspace().run(compile(narrow, {}, constants), externals);
  EXPECT_EQ(difference(result, outcome(Precision::SimulatedBF16).at("result")), "");
}

INSTANTIATE_TEST_SUITE_P(Table, MixedPrecision, testing::ValuesIn(products()),
                         [](const auto& info) { return info.param.name; });

TEST(SimulatedBF16, RoundsOperandsButNotSums) {
  // bf16 has 8 bits: 257 lies halfway between 256 and 258, and goes to the even one.
  const std::vector<Tensor> inputs = {floats({1, 2}, {257, 1}), floats({2, 1}, {1, 3})};
  const Model model(graph_of(Formula{[](Inputs x) { return matmul(x[0], x[1]); }}, inputs),
                    {.compile = {.precision = Precision::SimulatedBF16}});
  EXPECT_EQ(model.run(numbered(inputs)).at("v").item<float>(), 259);
}

}  // namespace
}  // namespace weft::test
