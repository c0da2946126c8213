// `gradient` as a value, and ops of a user's own. Conformance has the second derivatives of layers.
#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "tests/support/own_ops.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

/// u = sin(2 t), and its first two derivatives, each in a vertex of its own.
ComputationGraph wave() {
  GraphBuilder g;
  auto t = g.input("t", {"batch"});
  auto u = g.add("u", [](Value x) { return sin(x); }, g.add("twice", Scale{2}, t));
  auto speed = g.add("speed", gradient, u, t);
  return g.build({speed, g.add("push", gradient, speed, t)});
}

TEST(Gradient, CrossesVerticesAlsoAfterAFile) {
  const ScratchFolder folder;
  save(wave(), folder / "wave.weft");
  const NdArray<float> t(random_floats({5}));
  for (const ComputationGraph& graph : {wave(), load(folder / "wave.weft")})
    EXPECT_EQ(difference(Model(graph).run({{"t", t}}),
                         {{"speed", cos(t * 2) * 2}, {"push", sin(t * 2) * -4}}),
              "");
  EXPECT_THAT(refusal<Unsupported>([&] { save(wave(), folder / "wave.onnx"); }),
              HasSubstr("'gradient' is not in ONNX"));
}

TEST(Gradient, IsPartialAndZeroWhereNothingIsLeft) {
  const Tensor x = floats({2}, {3, 5});
  // Two values that the compiler finds equal are still two.
  EXPECT_EQ(difference(run(
                           [](Value a) {
                             const Value b = a * 1;
                             return gradient(a * b * b, b);
                           },
                           {x}),
                       floats({2}, {18, 50})),
            "");
  EXPECT_EQ(difference(run([](Value a) { return gradient(gradient(a * 3, a), a); }, {x}),
                       floats({2}, {0, 0})),
            "");
}

TEST(Gradient, OfAMaskedSequenceIsZeroInItsPadding) {
  GraphBuilder g;
  auto x = g.add("masked", Masked{}, g.input("x", {"batch", "time", 1}),
                 g.input("mask", {"batch", "time"}));
  const Model model(g.build({g.add("slope", gradient, g.add("cubed", Activation::Cube, x), x)}));
  EXPECT_EQ(
      difference(model.run({{"x", floats({1, 2, 1}, {2, 7})}, {"mask", floats({1, 2}, {1, 0})}})
                     .at("slope"),
                 floats({1, 2, 1}, {12, 0})),
      "");
}

TEST(Gradient, OfWhatDoesNotFollowIsRefusedAtOnce) {
  EXPECT_THAT(
      refusal([] { graph_of([](Value x) { return gradient(x, sin(x)); }, {random_floats({2})}); }),
      testing::AllOf(HasSubstr("vertex 'v'"), HasSubstr("the order is gradient(y, x)")));
}

TEST(Gradient, TeachesANetworkADifferentialEquation) {
  GraphBuilder g;
  auto t = g.input("t", {"batch", 1});
  auto free = g.add("free", Dense{1}, g.add("hidden", Dense{16, Activation::Tanh}, t));
  // It starts at 0 with the slope 1, and u'' = -u: a sine.
  auto u = g.add("u", [](Value time, Value rest) { return time + square(time) * rest; }, t, free);
  auto residual = g.add(
      "residual",
      [](Value y, Value time) { return mean(square(gradient(gradient(y, time), time) + y)); }, u,
      t);
  Trainer trainer(g.build({residual}), {.updater = Adam{0.01}});
  const NdArray<float> times(random_floats({64, 1}, 0, 0, 2));
  for (int step = 0; step < 500; ++step) trainer.step(Tensor(times));
  EXPECT_EQ(difference(trainer.predict(times, u), sin(times), 0.01), "");
}

/// Has two results, no gradient, and assigns them.
struct SumAndPlace {
  static constexpr std::string_view kType = "test.SumAndPlace";

  static std::vector<TensorType> result_type(std::span<const TensorType> inputs) {
    return {inputs[0], {DType::I64, {inputs[0][0]}}};
  }
  static void compute(std::span<const Tensor> inputs, std::span<Tensor> results) {
    results[0] = inputs[0] + inputs[1];
    results[1] = argmax(inputs[1], 1);
  }
};

TEST(CustomOp, MayHaveSeveralResultsAndReadsAnyLayout) {
  const auto both = [](Value x) {
    const std::vector<Value> results = call_op(SumAndPlace{}, x, swap_axes(x, 0, 1));
    return results[0] + cast(results[1], DType::F32);
  };
  const Tensor x = floats({2, 2}, {1, 8, 3, 4});
  EXPECT_EQ(difference(run(both, {x}), floats({2, 2}, {3, 11, 12, 8})), "");
  EXPECT_THAT(refusal<Unsupported>([&] { input_gradients(both, {x}); }),
              HasSubstr("'test.SumAndPlace' has no `gradients`"));
}

TEST(CustomOp, KeepsItsFieldsAndIsDifferentiatedTwice) {
  const auto curvature = [](Value x) { return gradient(gradient(call_op(Power{4}, x), x), x); };
  EXPECT_EQ(difference(run(curvature, {floats({2}, {1, 3})}), floats({2}, {12, 108})), "");
}

struct Impostor : SumAndPlace {
  static constexpr std::string_view kType = Power::kType;
};

TEST(CustomOp, NeedsANameOfItsOwnThatTheProgramKnows) {
  register_op<Power>();
  EXPECT_THAT(refusal([] { register_op<Impostor>(); }), HasSubstr("two different ops"));
  const auto unknown = [](Value x) { return detail::emit_op("acme.Absent", {}, {&x, 1})[0]; };
  EXPECT_THAT(refusal<Unsupported>([&] { graph_of(unknown, {random_floats({2})}); }),
              HasSubstr("no kernel for the op 'acme.Absent'"));
}

}  // namespace
}  // namespace weft::test
