// oneDNN's primitives and weft's own kernels, as the setting chooses them.
#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::Each;
using testing::Not;
using testing::StartsWith;

std::vector<std::string> kernels_of(const PlanSummary& plan, std::string_view op) {
  std::vector<std::string> names;
  for (const PlanSummary::Step& step : plan.steps) {
    if (step.op == op || step.op.starts_with(join_text(op, '+')))
      names.push_back(step.implementation);
  }
  return names;
}

TEST(Kernels, OneDnnRunsBothPassesOfEveryKindOfLayer) {
  GraphBuilder g;
  const auto image = g.input("image", {"batch", 16, 8, 8});
  auto x = g.add("conv", Conv2d{.channels = 16, .kernel = 1}, image);
  x = g.add("norm", BatchNorm{},
            g.add("wide", Conv2d{.channels = 16, .kernel = 3, .padding = 1}, x));
  x = g.add("pool", AveragePool2d{.kernel = 2},
            g.add("less", ElementWiseVertex{ElementWiseVertex::Op::Subtract}, x, image));
  x = g.add("lstm", Lstm{.units = 16}, g.add("steps", Reshape{{0, 16, 16}}, x));
  x = g.add("last", LastTimeStep{}, g.add("layer_norm", LayerNorm{}, x));
  const ComputationGraph graph = g.build({g.add("logits", Dense{.units = 16}, x)});
  const Batch batch(random_floats({4, 16, 8, 8}), random_classes({4}, 16));

  Trainer primitives(graph, {.loss = CrossEntropy{}, .compile = {.kernels = Kernels::OneDnn}});
  Trainer own(graph, {.loss = CrossEntropy{}, .compile = {.kernels = Kernels::Own}});
  const PlanSummary plan = primitives.explain(batch);
  std::vector<const char*> ops = {
      "convolution", "matmul",        "batch_norm",           "batch_norm_backward",
      "pool",        "pool_backward", "layer_norm",           "layer_norm_backward",
      "softmax",     "subtract",      "recurrence_primitive", "recurrence_backward"};
  // With older instructions oneDNN has only its slow reference code for these.
  if (instruction_set().starts_with("AVX2") || instruction_set().starts_with("AVX-512"))
    ops.insert(ops.end(), {"convolution_backward_data", "convolution_backward_weights"});
  for (const char* op : ops) {
    EXPECT_THAT(kernels_of(plan, op), testing::Contains(Not(StartsWith("weft:")))) << op;
  }
  EXPECT_THAT(kernels_of(own.explain(batch), "matmul"), Each(StartsWith("weft:")));
  EXPECT_EQ(difference(primitives.gradients(batch).inputs, own.gradients(batch).inputs, 1e-4), "");
}

TEST(Kernels, TheDebugLogListsThemOneToALine) {
  const LogLevel initial = log_level();
  std::vector<std::string> lines;
  set_log_handler([&](LogLevel /*level*/, std::string_view line) { lines.emplace_back(line); });
  set_log_level(LogLevel::Debug);
  const Tensor logits = Model(picture_network()).run(random_floats({2, 3, 8, 8}));
  set_log_level(initial);
  set_log_handler({});
  EXPECT_THAT(lines, testing::Contains(testing::HasSubstr("convolution")));
  EXPECT_THAT(lines, Each(Not(testing::HasSubstr("\n"))));
}

TEST(Model, RunsIntoTheCallersTensors) {
  const Model model(picture_network());
  const NamedTensors inputs = {{"input", random_floats({2, 3, 8, 8})}};
  const Tensor logits = Tensor::zeros(DType::F32, {2, 4});
  NamedTensors outputs = {{"logits", logits}};
  model.run_into(inputs, outputs);
  EXPECT_TRUE(identical(logits, model.run(inputs).at("logits")));

  outputs.set("logits", Tensor::zeros(DType::F32, {3, 4}));
  EXPECT_THAT(refusal([&] { model.run_into(inputs, outputs); }),
              testing::HasSubstr("needs a contiguous f32[2,4]"));
  outputs.set("logits", inputs.at("input").reshape({96, 4}).rows(1, 3));
  EXPECT_THAT(refusal([&] { model.run_into(inputs, outputs); }),
              testing::HasSubstr("overlaps 'input'"));
}

}  // namespace
}  // namespace weft::test
