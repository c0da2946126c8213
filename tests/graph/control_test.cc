// Branches, loops and sizes from data, as a vertex builds them.
#include <gtest/gtest.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using ValueList = std::vector<Value>;

Value doubled_or_first(Inputs x) {
  return if_else(
      sum(x[0]) > 0, [&] { return ValueList{x[0] * 2}; },
      [&] { return ValueList{slice(x[0], 0, 0, 1)}; })[0];
}

/// The numbers that follow `x[0]` on its way to 1.
Value collatz(Inputs x) {
  return while_loop(kToEnd, x[0] > 1, {x[0]}, [](Value, const ValueList& carried) {
    const Value n = carried[0];
    const Value next = where(equal(n / 2 * 2, n), n / 2, 3 * n + 1);
    return LoopRound{next > 1, {next}, {next}};
  })[1];
}

Value endless(Inputs x) {
  return while_loop(kToEnd, equal(x[0], x[0]), {x[0]}, [](Value round, const ValueList& carried) {
    return LoopRound{round >= 0, {-carried[0]}};
  })[0];
}

TEST(Control, OnlyTheChosenBranchGivesResultsAndGradients) {
  const Formula formula{doubled_or_first};
  EXPECT_EQ(difference(run(formula, {floats({2}, {3, -1})}), floats({2}, {6, -2})), "");
  EXPECT_EQ(difference(run(formula, {floats({2}, {-3, 1})}), floats({1}, {-3})), "");
  EXPECT_EQ(difference(input_gradients(formula, {floats({2}, {3, -1})})[0], floats({2}, {2, 2})),
            "");
  EXPECT_EQ(difference(input_gradients(formula, {floats({2}, {-3, 1})})[0], floats({2}, {1, 0})),
            "");
}

TEST(Control, ALoopRunsAsLongAsItsDataSaysAndSurvivesBothFormats) {
  const ScratchFolder folder;
  const ComputationGraph graph = graph_of(Formula{collatz}, {integers({}, {6})});
  for (const char* name : {"loop.weft", "loop.onnx"}) {
    save(graph, folder / name);
    const Model model(load(folder / name));
    EXPECT_EQ(difference(model.run(integers({}, {6})), integers({8}, {3, 10, 5, 16, 8, 4, 2, 1})),
              "");
    EXPECT_EQ(model.run(integers({}, {27})).shape(), Shape{111});
    EXPECT_EQ(model.run(integers({}, {1})).shape(), Shape{0});
  }
}

TEST(Control, AppendingInALoopCompilesOnce) {
  const Formula appending{[](Inputs x) {
    return while_loop(200, max(x[0]) > 0, {x[0]}, [](Value round, const ValueList& carried) {
      return LoopRound{round >= 0,
                       {concatenate({carried[0], unsqueeze(cast(round, DType::F32), 0)}, 0)}};
    })[0];
  }};
  int plans = 0;
  const auto count = [&](std::string_view pass, const std::string&) {
    plans += pass == "fuse_loops" ? 1 : 0;
  };
  const Tensor start = floats({1}, {7});
  const Tensor all = Model(graph_of(appending, {start}), {.compile = {.dump = count}}).run(start);
  ASSERT_EQ(all.shape(), Shape{201});
  EXPECT_EQ(all.values<float>()[0], 7);
  EXPECT_EQ(all.values<float>()[200], 199);
  EXPECT_LE(plans, 2);
}

TEST(Control, ChainsThatEachSelectKeepTheirOwnSizes) {
  constexpr int kChains = 10;
  const Formula above{[](Inputs x) {
    ValueList parts;
    for (int bound = 0; bound < kChains; ++bound)
      parts.push_back(compress(x[0], x[0] > bound, 0) - bound);
    return concatenate(parts, 0);
  }};
  const Model model(graph_of(above, {floats({2}, {0, 0})}));
  // 2.5 passes the bounds 0, 1 and 2, and 1.5 passes 0 and 1.
  EXPECT_EQ(difference(model.run(floats({2}, {2.5, 1.5})), floats({5}, {2.5, 1.5, 1.5, 0.5, 0.5})),
            "");
  EXPECT_EQ(difference(model.run(floats({2}, {2.5, 0.5})), floats({4}, {2.5, 0.5, 1.5, 0.5})), "");
  EXPECT_EQ(model.run(floats({2}, {-1, -1})).shape(), Shape{0});
}

TEST(Control, AnEndlessLoopCanBeCancelledOrLimited) {
  const Tensor x = floats({}, {1});
  const ComputationGraph graph = graph_of(Formula{endless}, {x});
  int asked = 0;
  EXPECT_THROW(Model(graph).run({{"0", x}}, [&] { return ++asked == 50; }), Cancelled);
  EXPECT_EQ(asked, 50);
  EXPECT_EQ(refusal<Error>([&] { Model(graph, {.compile = {.max_rounds = 9}}).run(x); }),
            "vertex 'v' (test.Formula): the loops have gone round 9 times, which is the limit that "
            "`.max_rounds` sets");
}

TEST(Control, ResultsAreTheCallersOwn) {
  const Tensor x = floats({1}, {-1});
  const Formula passing{[](Inputs in) {
    return if_else(
        sum(in[0]) > 0, [&] { return ValueList{-in[0]}; }, [&] { return ValueList{in[0]}; })[0];
  }};
  EXPECT_NE(run(passing, {x}).data(), x.data());
}

TEST(Control, AValueCannotLeaveItsBranch) {
  const Formula leaking{[](Inputs x) {
    std::optional<Value> inside;
    if_else(
        sum(x[0]) > 0, [&] { return ValueList{inside.emplace(-x[0])}; },
        [&] { return ValueList{x[0]}; });
    return *inside + 1;
  }};
  EXPECT_NE(refusal([&] { run(leaking, {floats({1}, {1})}); }).find("used outside it"),
            std::string::npos);
}

TEST(Control, GradientsPassThroughAScanAndWhatIsSelected) {
  // The running sums of a, b, c are a, a + b and a + b + c, of which the second is negative here.
  const Formula positive_sums{[](Inputs x) {
    const Value sums = scan_steps(
        {x[0]}, {scalar_like(x[0], 0)}, [](const ValueList& rows, const ValueList& states) {
          return ScannedStep{{states[0] + rows[0]}, {states[0] + rows[0]}};
        })[1];
    return compress(sums, sums > 0, 0);
  }};
  const Tensor x = floats({3}, {1, -2, 5});
  EXPECT_EQ(difference(run(positive_sums, {x}), floats({2}, {1, 4})), "");
  EXPECT_EQ(difference(input_gradients(positive_sums, {x})[0], floats({3}, {2, 1, 1})), "");
}

/// Two experts, of which the sign of the batch's sum chooses one.
struct Experts {
  static constexpr std::string_view kType = "test.Experts";
  static Value build(VertexContext& context, Value x) {
    const auto expert = [&](const char* name) {
      return ValueList{x * context.parameter(name, {1}, Initializer::constant(0))};
    };
    return if_else(sum(x) > 0, [&] { return expert("up"); }, [&] { return expert("down"); })[0];
  }
};

TEST(Control, EachBranchLearnsFromItsOwnBatches) {
  const Tensor up = floats({1, 1}, {1});
  const Tensor down = floats({1, 1}, {-1});
  Trainer trainer(graph_of(Experts{}, {up}), {.loss = MeanSquaredError{}, .updater = Sgd{0.25}});
  // Each step halves the distance of one weight from its target.
  for (int step = 0; step < 2; ++step) trainer.step(up, floats({1, 1}, {4}));
  trainer.step(down, floats({1, 1}, {6}));
  EXPECT_EQ(difference(trainer.graph().weight("v.up"), floats({1}, {3})), "");
  EXPECT_EQ(difference(trainer.graph().weight("v.down"), floats({1}, {-3})), "");
}

}  // namespace
}  // namespace weft::test
