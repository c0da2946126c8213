// Ops that are spelled out in simpler ones are found, and give the results that their spellings do.
#include <limits>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/attention.h"
#include "weft/ops/activation.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Spelling {
  std::string name;
  /// The ops that are left, apart from views and constants.
  std::string ops;
  std::vector<Shape> shapes;
  std::function<Value(Inputs)> compute;
};

std::vector<Tensor> inputs_of(const Spelling& spelling) {
  std::vector<Tensor> inputs;
  inputs.reserve(spelling.shapes.size());
  for (const Shape& shape : spelling.shapes)
    inputs.push_back(random_floats(shape, inputs.size(), -4, 7));
  return inputs;
}

/// The ops that compute something in a listing of a function, with spaces between them.
std::string ops_in(const std::string& listing) {
  std::string ops;
  for (size_t at = 0; (at = listing.find(" = ", at)) != std::string::npos;) {
    at += 3;
    const std::string op = listing.substr(at, listing.find('(', at) - at);
    if (op != "reshape" && op != "transpose" && op != "deferred" && op != "slice")
      ops += (ops.empty() ? "" : " ") + op;
  }
  return ops;
}

CompileOptions recording(std::string& listing) {
  return {.dump = [&listing](std::string_view pass, const std::string& text) {
    if (pass == "recognize") listing = text;
  }};
}

Value weights(Value neighbour, const Shape& shape, uint64_t seed) {
  return constant(neighbour, random_floats(shape, seed));
}

Spelling activation(std::string name, std::string ops, Value (*compute)(Value)) {
  return {std::move(name), std::move(ops), {{9, 11}}, [=](Inputs x) { return compute(x[0]); }};
}

std::vector<Spelling> activations() {
  using V = Value;
  return {
      activation("gelu_torch", "gelu", [](V x) { return x * (erf(x / 1.4142135) + 1) * 0.5; }),
      activation("gelu_bert", "gelu", [](V x) { return x * 0.5 * (1 + erf(x * 0.70710677)); }),
      activation("gelu_keras", "gelu", [](V x) { return (0.5 + 0.5 * erf(x / 1.4142135)) * x; }),
      activation("gelu_of_product", "square gelu",
                 [](V y) {
                   const V x = square(y);
                   return x * (erf(x / 1.4142135) + 1) / 2;
                 }),
      activation(
          "gelu_gpt2", "gelu_tanh",
          [](V x) { return x * 0.5 * (tanh((x + square(x) * x * 0.044715) * 0.7978846) + 1); }),
      activation(
          "gelu_fast", "gelu_tanh",
          [](V x) { return 0.5 * x * (1 + tanh(x * 0.7978845608 * (1 + 0.044715 * x * x))); }),
      activation("not_gelu", "divide erf add multiply multiply",
                 [](V x) { return x * (erf(x / 1.414) + 1) * 0.5; }),
      activation("silu", "swish", [](V x) { return sigmoid(x) * x; }),
      activation("not_silu", "multiply sigmoid multiply", [](V x) { return x * sigmoid(x * 2); }),
      activation("clip", "relu6", [](V x) { return clip(x, 0, 6); }),
      activation("other_clip", "maximum minimum", [](V x) { return clip(x, 0, 5); }),
      activation("hard_swish_by_relu6", "hard_swish",
                 [](V x) { return x * clip(x + 3, 0, 6) / 6; }),
      activation("hard_swish_by_sigmoid", "hard_swish",
                 [](V x) { return x * minimum(1, relu(x * (1.0 / 6) + 0.5)); }),
      activation("identities", "exp",
                 [](V x) {
                   const V same = pad_axis(swap_axes(swap_axes(x * 1 - 0, 0, 1), 1, 0), 0, 0, 0);
                   return exp(reshape(reshape(same, {-1}), {9, 11}) / 1);
                 }),
  };
}

Value standardized(Value x, int64_t axis) {
  const Value centered = x - mean(x, {axis}, true);
  return centered / sqrt(mean(square(centered), {axis}, true) + 1e-5);
}

std::vector<Spelling> layers() {
  return {
      {"layer_norm",
       "layer_norm",
       {{2, 3, 8}, {8}, {8}},
       [](Inputs x) { return standardized(x[0], -1) * x[1] + x[2]; }},
      {"layer_norm_of_channels",
       "layer_norm",
       {{2, 5, 3, 5}, {5, 1, 1}, {5, 1, 1}},
       [](Inputs x) { return x[1] * standardized(x[0], 1) + x[2]; }},
      {"layer_norm_scaled_on_another_axis",
       "layer_norm multiply",
       {{2, 5, 3, 5}, {5}},
       [](Inputs x) { return standardized(x[0], 1) * x[1]; }},
      {"layer_norm_shifted_first",
       "layer_norm multiply",
       {{3, 8}, {8}, {8}},
       [](Inputs x) { return (standardized(x[0], 1) + x[1]) * x[2]; }},
      {"bias",
       "matmul",
       {{2, 3, 4}, {4, 5}, {5}},
       [](Inputs x) { return x[2] + matmul(x[0], x[1]); }},
      {"not_a_bias",
       "matmul add",
       {{5, 4}, {4, 5}, {5, 1}},
       [](Inputs x) { return matmul(x[0], x[1]) + x[2]; }},
      {"padding",
       "convolution",
       {{2, 3, 6, 7}, {4, 3, 3, 3}},
       [](Inputs x) {
         return convolve(pad(x[0], {0, 0, 0, 1}, {0, 0, 1, 0}), x[1], {},
                         {.stride = 2, .padding = 1});
       }},
      {"padding_of_ones",
       "pad convolution",
       {{2, 3, 6, 7}, {4, 3, 3, 3}},
       [](Inputs x) { return convolve(pad_axis(x[0], 2, 1, 1, 1), x[1]); }},
  };
}

Value scores_of(Value q, Value k) { return matmul(q, swap_axes(k, -1, -2)); }

std::vector<Spelling> attentions() {
  const std::vector<Shape> qkv = {{4, 3, 5, 8}, {4, 3, 7, 8}, {4, 3, 7, 6}};
  const auto with = [&](const std::vector<Shape>& more) {
    std::vector<Shape> shapes = qkv;
    shapes.insert(shapes.end(), more.begin(), more.end());
    return shapes;
  };
  return {
      {"scaled_scores", "attention", with({{4, 1, 1, 7}}),
       [](Inputs x) { return matmul(softmax(scores_of(x[0], x[1]) / 40 + x[3]), x[2]); }},
      {"scaled_operands", "attention", qkv,
       [](Inputs x) {
         return matmul(softmax(matmul(x[0] * 0.2, swap_axes(x[1], 2, 3) * 0.1)), x[2]);
       }},
      {"scaled_bias", "multiply attention", with({{5, 7}}),
       [](Inputs x) { return matmul(softmax((x[3] + scores_of(x[0], x[1])) * 0.02), x[2]); }},
      {"flattened_heads", "attention", with({{4, 1, 5, 7}}),
       [](Inputs x) {
         const Value flat = scores_of(reshape(x[0] * 0.02, {12, 5, 8}), reshape(x[1], {12, 7, 8}));
         const Value masked = reshape(reshape(flat, {4, 3, 5, 7}) + x[3], {12, 5, 7});
         return matmul(softmax(masked), reshape(x[2], {12, 7, 6}));
       }},
      {"shifted_windows", "add attention", with({{1, 3, 5, 7}, {1, 2, 1, 5, 7}}),
       [](Inputs x) {
         const Value windows = reshape(scores_of(x[0] * 0.02, x[1]) + x[3], {2, 2, 3, 5, 7});
         return matmul(softmax(reshape(windows + x[4], {4, 3, 5, 7})), x[2]);
       }},
      {"shared_keys",
       "attention",
       {{4, 3, 5, 8}, {4, 1, 7, 8}, {4, 1, 7, 6}},
       [](Inputs x) { return matmul(softmax(scores_of(x[0] * 0.02, x[1])), x[2]); }},
      {"softmax_over_queries", "multiply matmul softmax matmul", qkv,
       [](Inputs x) { return matmul(softmax(scores_of(x[0] * 0.02, x[1]), -2), x[2]); }},
  };
}

std::vector<Spelling> spellings() {
  std::vector<Spelling> all;
  for (const auto family : {activations, layers, attentions})
    std::ranges::move(family(), std::back_inserter(all));
  return all;
}

class Recognize : public testing::TestWithParam<Spelling> {};

TEST_P(Recognize, FindsTheOpInInference) {
  const std::vector<Tensor> inputs = inputs_of(GetParam());
  const ComputationGraph graph = graph_of(Formula{GetParam().compute}, inputs);
  std::string listing;
  const Model plain(graph, {.compile = CompileOptions::unoptimized()});
  EXPECT_EQ(difference(Model(graph, {.compile = recording(listing)}).run(numbered(inputs)),
                       plain.run(numbered(inputs)), 5e-5),
            "");
  EXPECT_EQ(ops_in(listing), GetParam().ops);
}

TEST_P(Recognize, FindsTheOpInTraining) {
  const std::vector<Tensor> inputs = inputs_of(GetParam());
  const ComputationGraph graph = graph_of(Formula{GetParam().compute}, inputs);
  const Batch batch(numbered(inputs), {{"v", random_floats(graph.outputs()[0].type.shape(), 99)}});
  const auto gradients = [&](const CompileOptions& options) {
    return Trainer(graph, {.loss = Upstream{}, .compile = options}).gradients(batch).inputs;
  };
  std::string listing;
  EXPECT_EQ(
      difference(gradients(recording(listing)), gradients(CompileOptions::unoptimized()), 5e-5),
      "");
  const std::string& ops = GetParam().ops;
  EXPECT_THAT(ops_in(listing), HasSubstr(ops.substr(ops.rfind(' ') + 1)));
}

INSTANTIATE_TEST_SUITE_P(Table, Recognize, testing::ValuesIn(spellings()),
                         [](const auto& info) { return info.param.name; });

/// The result of attention of two queries over the values 1 and 3, with equal scores. The first
/// query sees the second key, and the second sees none.
Tensor attend(const std::function<Value(Value scores, Value visible)>& weigh) {
  const Formula formula{
      [&](Inputs x) { return matmul(weigh(scores_of(x[0], x[0]), x[2] > 0), x[1]); }};
  const std::vector<Tensor> inputs = {floats({1, 2, 1}, {1, 1}), floats({1, 2, 1}, {1, 3}),
                                      floats({2, 2}, {0, 1, 0, 0})};
  std::string listing;
  const Model model(graph_of(formula, inputs), {.compile = recording(listing)});
  Tensor result = model.run(numbered(inputs)).at("v");
  EXPECT_THAT(listing, HasSubstr("attention("));
  return result;
}

TEST(RecognizedAttention, TreatsAQueryThatSeesNoKeyAsItsSpellingDoes) {
  const auto barred = [](Value scores, Value visible) {
    return softmax(scores + where(visible, 0, -kInfinity));
  };
  const auto guarded = [&](Value scores, Value visible) {
    const Value p = barred(scores, visible);
    return where(not_equal(p, p), 0, p);
  };
  const auto filled = [](Value scores, Value visible) {
    return softmax(where(visible, scores, -3e38));
  };
  const float nan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(difference(attend(barred), floats({1, 2, 1}, {3, nan})), "");
  EXPECT_EQ(difference(attend(guarded), floats({1, 2, 1}, {3, 0})), "");
  EXPECT_EQ(difference(attend(filled), floats({1, 2, 1}, {3, 2})), "");
}

TEST(RecognizedActivations, KeepNaNInAnEpilogue) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const auto after_product = [&](Activation activation) {
    const Formula formula{[=](Inputs x) { return activate(matmul(x[0], x[1]), activation); }};
    return run(formula, {floats({5, 1}, {nan, -4, 1.5, 3, 7}), floats({1, 1}, {1})});
  };
  EXPECT_EQ(difference(after_product(Activation::Relu6), floats({5, 1}, {nan, 0, 1.5, 3, 6})), "");
  EXPECT_EQ(difference(after_product(Activation::HardSwish), floats({5, 1}, {nan, 0, 1.125, 3, 7})),
            "");
}

TEST(MergeProjections, GivesAttentionOneProductForQueriesKeysAndValues) {
  GraphBuilder g;
  const auto x = g.input("x", {"batch", "time", 16});
  const ComputationGraph graph = g.build({g.add("v", MultiHeadAttention{.heads = 2}, x)});
  std::string listing;
  const Model model(graph, {.compile = recording(listing)});
  const Model plain(graph, {.compile = CompileOptions::unoptimized()});
  for (const Shape& shape : {Shape{3, 5, 16}, Shape{1, 1, 16}, Shape{0, 4, 16}}) {
    EXPECT_EQ(difference(model.run(random_floats(shape)), plain.run(random_floats(shape))), "");
    EXPECT_THAT(listing, HasSubstr(",48] = matmul("));
    EXPECT_THAT(listing, HasSubstr("attention("));
  }
}

TEST(MergeProjections, JoinsProductsOfDifferentWidthsWithAndWithoutBias) {
  const Formula formula{[](Inputs x) {
    return concatenate({linear(x[0], weights(x[0], {5, 6}, 1)),
                        linear(x[0], weights(x[0], {7, 6}, 2), weights(x[0], {7}, 3)) * 3},
                       1);
  }};
  const std::vector<Tensor> inputs = {random_floats({4, 6})};
  const ComputationGraph graph = graph_of(formula, inputs);
  const Model apart(graph, {.compile = {.fold_scales = false, .merge_projections = false}});
  EXPECT_EQ(count_steps(Model(graph).explain(numbered(inputs)), "matmul"), 1);
  EXPECT_EQ(difference(Model(graph).run(numbered(inputs)), apart.run(numbered(inputs))), "");
}

TEST(FoldScales, ReachesTheWeightsThroughViews) {
  const Formula formula{[](Inputs x) {
    const Value y = swap_axes(reshape(matmul(x[0], weights(x[0], {5, 6}, 1)), {2, 6, 6}), 1, 2);
    return reshape(y * weights(y, {6, 1}, 2) + weights(y, {6, 1}, 3), {2, 36}) / 3;
  }};
  const std::vector<Tensor> inputs = {random_floats({12, 5})};
  const ComputationGraph graph = graph_of(formula, inputs);
  std::string listing;
  const Model plain(graph, {.compile = CompileOptions::unoptimized()});
  EXPECT_EQ(difference(Model(graph, {.compile = recording(listing)}).run(numbered(inputs)),
                       plain.run(numbered(inputs))),
            "");
  EXPECT_EQ(ops_in(listing), "matmul");
}

TEST(FuseEpilogues, ReachesAProductThroughViews) {
  const Formula formula{
      [](Inputs x) { return reshape(swap_axes(matmul(x[0], x[1]), 0, 1), {5, 2, 3}) + x[2]; }};
  const std::vector<Tensor> inputs = {random_floats({6, 4}, 1), random_floats({4, 5}, 2),
                                      random_floats({5, 2, 3}, 3)};
  const ComputationGraph graph = graph_of(formula, inputs);
  const Model plain(graph, {.compile = CompileOptions::unoptimized()});
  EXPECT_EQ(count_steps(Model(graph).explain(numbered(inputs)), "matmul+add"), 1);
  EXPECT_EQ(difference(Model(graph).run(numbered(inputs)), plain.run(numbered(inputs))), "");
}

TEST(RemoveIdentities, DoesNotCopyAxesThatAreMergedOnlyToBeSplitAgain) {
  // As PyTorch's MultiheadAttention cuts the queries of a projection into heads.
  const Formula heads{[](Inputs x) {
    const Value merged = reshape(slice(x[0], 2, 0, 12), {5, 6, 4});
    return sum(reshape(swap_axes(merged, 0, 1), {2, 3, 5, 4}), {1, 2, 3}, true);
  }};
  const std::vector<Tensor> inputs = {random_floats({5, 2, 36})};
  const ComputationGraph graph = graph_of(heads, inputs);
  const Model plain(graph, {.compile = {.remove_identities = false}});
  EXPECT_EQ(count_steps(plain.explain(numbered(inputs)), "reorder"), 1);
  EXPECT_EQ(count_steps(Model(graph).explain(numbered(inputs)), "reorder"), 0);
  EXPECT_EQ(difference(Model(graph).run(numbered(inputs)), plain.run(numbered(inputs))), "");
}

TEST(RemoveIdentities, RandomChainsOfViewsKeepEveryElementInItsPlace) {
  const std::vector<SizeList> shapes = {{24},      {4, 6},       {6, 4},       {2, 3, 4},
                                        {2, 2, 6}, {1, 6, 1, 4}, {2, 2, 3, 2}, {3, 2, 4, 1}};
  const std::vector<Tensor> inputs = {random_floats({2, 3, 4})};
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const Formula chain{[&, random = Random(seed)](Inputs x) {
      Value y = x[0];
      for (uint64_t i = 0; i < 24; i += 3) {
        const auto pick = [&](uint64_t draw, size_t count) {
          return random.bits(i + draw) % count;
        };
        y = pick(0, 2) == 0 ? reshape(y, shapes[pick(1, shapes.size())])
                            : swap_axes(y, pick(1, y.rank()), pick(2, y.rank()));
      }
      return y;
    }};
    const ComputationGraph graph = graph_of(chain, inputs);
    const Model plain(graph, {.compile = CompileOptions::unoptimized()});
    ASSERT_EQ(difference(Model(graph).run(numbered(inputs)), plain.run(numbered(inputs)), 0), "")
        << seed;
  }
}

TEST(RemoveIdentities, KeepsABroadcastOfANamedSizeThatTurnsOutToBeOne) {
  // The result's type says "batch" rows, which is wrong when the one row is repeated.
  const Formula repeat{[](Inputs x) { return broadcast_to(x[0], {size_of(x[1], 0) + 1, 2}); }};
  GraphBuilder g;
  const std::vector<std::string> names = {g.input("x", {"batch", 2}), g.input("y", {"count"})};
  const Model model(g.build({g.add("v", repeat, names)}));
  EXPECT_EQ(
      difference(model.run({{"x", floats({1, 2}, {1, 2})}, {"y", floats({2}, {0, 0})}}).at("v"),
                 floats({3, 2}, {1, 2, 1, 2, 1, 2})),
      "");
}

}  // namespace
}  // namespace weft::test
