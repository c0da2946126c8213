// Attention over a past that grows, and sequences of changing length.
#include <gtest/gtest.h>

#include "tests/support/graphs.h"
#include "weft/graph/runtime/growing.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

Tensor steps_of(const Tensor& x, int64_t begin, int64_t end) {
  AxisVector order = {1, 0};
  if (x.rank() == 3) order.push_back(2);
  return x.transpose(order).rows(begin, end).transpose(order).contiguous();
}

ComputationGraph decoder(bool is_masked, std::optional<int64_t> learned = {}) {
  GraphBuilder g;
  auto x = g.input("x", {"batch", "time", 8});
  if (is_masked) x = g.add("masked", Masked{}, x, g.input("mask", {"batch", "time"}, DType::Bool));
  x = g.add("positions", PositionalEncoding{.learned_length = learned}, x);
  for (const char* name : {"first", "second"})
    x = g.add(name, TransformerBlock{.heads = 2, .causal = true}, x);
  return g.build({x});
}

/// Counts the listings of passes.
ModelOptions counting(int& passes) {
  return {.compile = {.dump = [&passes](std::string_view, const std::string&) { ++passes; }}};
}

TEST(Decoding, PiecesGiveWhatTheWholeSequenceDoes) {
  const Tensor x = random_floats({2, 80, 8});
  const Tensor mask = random_classes({2, 80}, 4).cast(DType::Bool);
  for (const bool is_masked : {false, true}) {
    const Model model(decoder(is_masked, is_masked ? std::optional<int64_t>(80) : std::nullopt));
    const auto inputs = [&](int64_t begin, int64_t end) {
      NamedTensors piece = {{"x", steps_of(x, begin, end)}};
      if (is_masked) piece.set("mask", steps_of(mask, begin, end));
      return piece;
    };
    const Tensor whole = model.run(inputs(0, 80)).at("second");
    Runner runner(model);
    for (int64_t begin = 0, end = 0; begin < 80; begin = end) {
      end = begin + (begin == 5 || begin == 70 ? 4 : 1);
      EXPECT_EQ(difference(runner.step(inputs(begin, end)).at("second"),
                           steps_of(whole, begin, end), 1e-4),
                "")
          << begin;
    }
  }
}

TEST(Decoding, AThousandTokensRunThePassesAFixedNumberOfTimes) {
  int passes = 0;
  Runner runner(Model(decoder(false), counting(passes)));
  const Tensor token = random_floats({1, 1, 8});
  for (int i = 0; i < 3; ++i) runner.step(token);
  const int early = passes;
  for (int i = 3; i < 1000; ++i) runner.step(token);
  EXPECT_EQ(passes, early);
  EXPECT_EQ(runner.state().at("first.attention.keys").shape(), (Shape{1, 2, 1000, 4}));
}

TEST(Decoding, ACacheIsCopiedOnlyWhenItsRoomIsFull) {
  Tensor cache = Tensor::zeros(DType::F32, {1, 2, 2, 4});
  std::vector<int64_t> copied_at;
  while (cache.shape()[2] < 1000) {
    const Tensor grown = internal::with_one_more_row(cache, true);
    if (grown.data() != cache.data()) copied_at.push_back(cache.shape()[2]);
    cache = grown;
  }
  EXPECT_EQ(copied_at, (std::vector<int64_t>{2, 64, 128, 256, 512}));
}

TEST(Decoding, ACopyOfARunnerGoesOnByItself) {
  const Model model(decoder(false));
  const Tensor x = random_floats({1, 7, 8});
  Runner runner(model);
  for (int64_t i = 0; i < 5; ++i) runner.step(steps_of(x, i, i + 1));
  Runner other = runner;
  runner.step(steps_of(x, 5, 6));
  other.step(random_floats({1, 1, 8}, 9));
  EXPECT_EQ(difference(runner.step(steps_of(x, 6, 7)), steps_of(model.run(x), 6, 7), 1e-4), "");
}

/// One head of attention that states its own step, as an exported decoder does.
ComputationGraph stated_decoder() {
  GraphBuilder g;
  const auto x = g.input("x", {"batch", 1, "time", 4});
  const auto mask = g.input("attention_mask", {"batch", "total"}, DType::I64);
  const Formula append{[](Inputs in) { return concatenate({in[0], in[1]}, 2); }};
  const auto keys =
      g.add("present.key", append, g.input("past_key_values.key", {"batch", 1, "past", 4}), x);
  const auto values =
      g.add("present.value", append, g.input("past_key_values.value", {"batch", 1, "past", 4}), x);
  const Formula attend{[](Inputs in) {
    const Value bias = where(unsqueeze(unsqueeze(in[3], 1), 1) > 0, 0, -1e30);
    return matmul(softmax(matmul(in[0], swap_axes(in[1], 2, 3)) + bias), in[2]);
  }};
  return g.build({g.add("y", attend, x, keys, values, mask), keys, values});
}

TEST(Decoding, PresentFeedsPastAndTheMaskGrows) {
  int passes = 0;
  const Model model(stated_decoder(), counting(passes));
  const Model plain(stated_decoder(), {.compile = CompileOptions::unoptimized()});
  Runner runner(model);
  Tensor past = Tensor::zeros(DType::F32, {2, 1, 0, 4});
  int early = 0;
  for (int64_t i = 0; i < 70; ++i) {
    const Tensor x = random_floats({2, 1, 1, 4}, i);
    const NamedTensors inputs = {{"x", x},
                                 {"attention_mask", Tensor::full(DType::I64, {2, i + 1}, 1)},
                                 {"past_key_values.key", past},
                                 {"past_key_values.value", past}};
    const NamedTensors expected = plain.run(inputs);
    EXPECT_EQ(difference(model.run(inputs), expected), "");
    EXPECT_EQ(difference(runner.step(x), expected.at("y")), "");
    past = expected.at("present.key");
    if (i == 2) early = passes;
    if (i == 40) runner.set_state(runner.state());
  }
  EXPECT_EQ(passes, early);
  EXPECT_EQ(refusal([&] { Runner(model, {{"y", "z"}}); }).find("there is no input 'z'"), 0);
}

TEST(ChangingLengths, ATransformerRunsItsPassesOnce) {
  int passes = 0;
  const Model model(decoder(false), counting(passes));
  const Model plain(decoder(false), {.compile = CompileOptions::unoptimized()});
  model.run(random_floats({2, 2, 8}));
  const int early = passes;
  for (int64_t length = 3; length < 12; ++length) {
    const Tensor x = random_floats({length / 2 + 1, length, 8});
    EXPECT_EQ(difference(model.run(x), plain.run(x), 1e-4), "");
  }
  EXPECT_EQ(passes, early);
}

TEST(ChangingLengths, MaskedRecurrencesAreNotUnrolled) {
  for (const Vertex& cell :
       {Vertex(Lstm{.units = 4}), Vertex(Gru{.units = 4}), Vertex(SimpleRnn{.units = 4})}) {
    GraphBuilder g;
    const auto x = g.input("x", {2, "time", 3});
    const auto masked = g.add("masked", Masked{}, x, g.input("mask", {2, "time"}, DType::Bool));
    const ComputationGraph graph = g.build({g.add("cell", cell, masked)});
    const Batch batch(
        {{"x", random_floats({2, 200, 3})}, {"mask", Tensor::full(DType::Bool, {2, 200}, 1)}},
        {{"", random_floats({2, 200, 4})}});
    // There are fewer kernels than steps.
    EXPECT_LT(Model(graph).explain(batch.inputs).steps.size(), 50) << cell.type();
    EXPECT_LT(Trainer(graph, {.loss = MeanSquaredError{}}).explain(batch).steps.size(), 150)
        << cell.type();
  }
}

}  // namespace
}  // namespace weft::test
