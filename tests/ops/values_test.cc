// Results at the edges, against values worked out by hand.
#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/ops/activation.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

Tensor compute(const std::vector<Tensor>& inputs, std::function<Value(Inputs)> formula) {
  return run(Formula{std::move(formula)}, inputs);
}

Tensor line(std::initializer_list<float> values) {
  return floats({1, 1, std::ssize(values)}, values);
}

TEST(Pooling, CeilModeAddsNoWindowOfOnlyPadding) {
  const Window window{.stride = 2, .padding = 1};
  const Tensor x = line({1, 2, 3, 4, 5});
  EXPECT_EQ(difference(compute({x}, [&](Inputs v) { return max_pool(v[0], 2, window, true); }),
                       line({1, 3, 5})),
            "");
  EXPECT_EQ(
      difference(compute({x}, [&](Inputs v) { return average_pool(v[0], 2, window, true, false); }),
                 line({1, 2.5, 4.5})),
      "");
}

TEST(Pooling, MaxKeepsNanAndMinusInfinity) {
  const Tensor pooled = compute({line({kNan, 1, 1, kNan, -kInfinity, -kInfinity})},
                                [](Inputs v) { return max_pool(v[0], 2, {.stride = 2}); });
  EXPECT_EQ(difference(pooled, line({kNan, kNan, -kInfinity})), "");
}

TEST(Pooling, TheFirstOfEqualMaximaGetsTheGradient) {
  const Formula pool{[](Inputs v) { return max_pool(v[0], 3, {}); }};
  EXPECT_EQ(difference(input_gradients(pool, {line({0, 7, 7, 7})})[0], line({0, 2, 0, 0})), "");
}

TEST(Convolution, SamePaddingPutsTheOddCellAtTheEnd) {
  const auto same = [](int64_t dilation) {
    return compute({line({1, 2, 3, 4}), line({1, 1})}, [=](Inputs v) {
      return convolve(v[0], v[1], {}, {.padding = Padding::Same, .dilation = dilation});
    });
  };
  EXPECT_EQ(difference(same(1), line({3, 5, 7, 4})), "");
  EXPECT_EQ(difference(same(2), line({2, 4, 6, 3})), "");
  const Tensor transposed = compute({line({1, 2}), line({1, 1, 1})}, [](Inputs v) {
    return convolve_transposed(v[0], v[1], {}, {.stride = 2, .padding = Padding::Same});
  });
  EXPECT_EQ(difference(transposed, line({1, 1, 3, 2})), "");
}

TEST(Relu, KeepsNanWhenFusedIntoAProduct) {
  const Tensor result = compute({floats({4, 1}, {kNan, -2, 1e-30F, 3e30F}), floats({1, 1}, {1})},
                                [](Inputs v) { return relu(matmul(v[0], v[1])); });
  EXPECT_THAT(result.to_vector<float>(), testing::ElementsAre(testing::IsNan(), 0, 1e-30F, 3e30F));
}

TEST(Softmax, SurvivesLargeLogitsAndShowsNan) {
  const Tensor x = floats({3, 3}, {1000, 0, -1000, kNan, 1, 1, -kInfinity, 2, 2});
  EXPECT_EQ(difference(compute({x}, [](Inputs v) { return softmax(v[0]); }),
                       floats({3, 3}, {1, 0, 0, kNan, kNan, kNan, 0, 0.5, 0.5})),
            "");
}

TEST(Norms, ALargeMeanDoesNotCancelTheVariance) {
  // The deviation of 0, 1, 2, 3 is sqrt(1.25).
  const Tensor expected = floats({1, 4}, {-1.34164F, -0.44721F, 0.44721F, 1.34164F});
  const Tensor x = floats({1, 4}, {50000, 50001, 50002, 50003});
  const Tensor ones = Tensor::full(DType::F32, {4}, 1);
  EXPECT_EQ(difference(
                compute({x, ones}, [](Inputs v) { return layer_norm(v[0], v[1], v[1] * 0, 1e-9); }),
                expected, 1e-4),
            "");
  const Tensor by_batch = compute({x.reshape({4, 1}), ones.rows(0, 1)}, [](Inputs v) {
    return batch_norm_training(v[0], v[1], v[1] * 0, {v[1], v[1]}, 0.1, 1e-9).result;
  });
  EXPECT_EQ(difference(by_batch.reshape({1, 4}), expected, 1e-4), "");
}

TEST(BatchNorm, CombinesTheStatisticsOfManyBlocksOfRows) {
  // Row i holds 1000 + i, so the mean is 1000 + (n - 1) / 2 and the unbiased variance n (n + 1)
  // / 12.
  constexpr int64_t kRows = 30001;
  Tensor x = Tensor::zeros(DType::F32, {kRows, 3});
  for (int64_t i = 0; i < 3 * kRows; ++i) x.mutable_values<float>()[i] = 1000 + (i - i % 3) / 3.0F;
  const Tensor statistics = compute({x, Tensor::zeros(DType::F32, {3})}, [](Inputs v) {
    const ChannelStatistics running =
        batch_norm_training(v[0], v[1], v[1], {v[1], v[1]}, 1, 1e-5).running;
    return concatenate({running.mean, running.variance}, 0);
  });
  const float variance = static_cast<float>(kRows * (kRows + 1) / 12.0);
  EXPECT_EQ(
      difference(statistics, floats({6}, {16000, 16000, 16000, variance, variance, variance})), "");
}

TEST(Matmul, AnEmptySumIsZero) {
  const Tensor product =
      compute({Tensor::zeros(DType::F32, {2, 0}), Tensor::zeros(DType::F32, {0, 3})},
              [](Inputs v) { return matmul(v[0], v[1]) + 1; });
  EXPECT_EQ(difference(product, Tensor::full(DType::F32, {2, 3}, 1)), "");
}

TEST(Integers, StayExactPastTheRangeOfFloats) {
  const Tensor result =
      compute({integers({2}, {16777217, 7})}, [](Inputs v) { return (v[0] * 2 + 1) / 2; });
  EXPECT_THAT(result.to_vector<int64_t>(), testing::ElementsAre(16777217, 7));
}

TEST(Ops, AreSpelledAsForArrays) {
  const auto of = [](const std::function<Value(Inputs)>& formula) {
    return compute({integers({2, 2}, {12, 10, 0, -1})}, formula).to_vector<int64_t>();
  };
  using testing::ElementsAre;
  EXPECT_THAT(of([](Inputs v) { return v[0] & 6; }), ElementsAre(4, 2, 0, 6));
  EXPECT_THAT(of([](Inputs v) { return v[0] | 6; }), ElementsAre(14, 14, 6, -1));
  EXPECT_THAT(of([](Inputs v) { return v[0] ^ 6; }), ElementsAre(10, 12, 6, -7));
  EXPECT_THAT(of([](Inputs v) { return ~v[0]; }), ElementsAre(-13, -11, -1, 0));
  EXPECT_THAT(of([](Inputs v) { return !(v[0] > 0); }), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(of([](Inputs v) { return sum(v[0], 1); }), ElementsAre(22, -1));
  EXPECT_THAT(refusal([&] { of([](Inputs v) { return !v[0]; }); }), HasSubstr("takes bool"));
}

TEST(Ops, RefuseWhatDoesNotSuitThem) {
  const auto refused = [](std::function<Value(Inputs)> formula) {
    return refusal([&] { compute({random_floats({2, 3}), integers({2}, {0, 5})}, formula); });
  };
  EXPECT_THAT(refused([](Inputs v) { return v[0] + v[1]; }),
              HasSubstr("f32[2,3] and i64[2] differ in element type"));
  EXPECT_THAT(refused([](Inputs v) { return v[1] * 0.5; }),
              HasSubstr("i64 cannot hold the number 0.5"));
  EXPECT_THAT(refused([](Inputs v) { return reshape(v[0], {4, -1}); }),
              HasSubstr("f32[2,3] cannot be reshaped to [4,-1]"));
  EXPECT_THAT(refused([](Inputs v) { return matmul(v[0], v[0]); }),
              HasSubstr("has 3 columns, but f32[2,3] has 2 rows"));
  EXPECT_THAT(refused([](Inputs v) { return reshape(v[0], {sum(v[1]), 1}); }),
              HasSubstr("follow from the shapes"));
  EXPECT_THAT(refused([](Inputs v) { return take(v[0], v[1], 1); }),
              HasSubstr("row 1: index 5 is outside 0..2"));
}

}  // namespace
}  // namespace weft::test
