#include "weft/core/tensor.h"

#include <cmath>
#include <limits>

#include "tests/core/support.h"
#include "weft/core/named_tensors.h"

namespace weft {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Tensor small_matrix() { return Tensor::of<float>({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(DType, NamesRoundTrip) {
  for (int code = 0; code <= static_cast<int>(DType::F64); ++code) {
    EXPECT_EQ(parse_dtype(to_string(static_cast<DType>(code))), static_cast<DType>(code));
  }
  EXPECT_EQ(to_string(dtype_of<BFloat16>()), "bf16");
  EXPECT_THAT([] { parse_dtype("float"); }, refuses("'float'"));
}

TEST(Half, RoundsToNearestEven) {
  EXPECT_EQ(BFloat16(1 + 0x1p-8F).bits, 0x3f80);
  EXPECT_EQ(BFloat16(1 + 0x3p-8F).bits, 0x3f82);
  EXPECT_EQ(Float16(1 + 0x1p-11F).bits, 0x3c00);
  EXPECT_EQ(Float16(1 + 0x3p-11F).bits, 0x3c02);
  EXPECT_EQ(Float16(0x1p-24F).bits, 1);
  EXPECT_EQ(float{Float16(65519)}, 65504);
  EXPECT_EQ(float{Float16(65520)}, kInfinity);
  EXPECT_TRUE(std::isnan(float{Float16(NAN)}));
  EXPECT_TRUE(std::isnan(float{BFloat16(NAN)}));
}

template <typename Half>
void expect_casts_match_scalars() {
  Tensor halves = Tensor::uninitialized(dtype_of<Half>(), {65536});
  for (uint16_t bits = 0; Half& half : halves.mutable_values<Half>()) half.bits = bits++;
  const std::vector<float> floats = halves.to_vector<float>();
  std::vector<float> between;
  for (size_t i = 0; i + 1 < floats.size(); ++i)
    between.push_back(floats[i] / 2 + floats[i + 1] / 2);
  const auto rounded = Tensor::of({65535}, between).to_vector<Half>();
  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (size_t i = 0; i < between.size(); ++i) {
    ASSERT_PRED2(same, floats[i], float{halves.values<Half>()[i]});
    ASSERT_PRED2(same, float{rounded[i]}, float{Half(between[i])});
  }
}

TEST(Half, VectorCastsMatchScalarOnesOnEveryValueAndTie) {
  expect_casts_match_scalars<Float16>();
  expect_casts_match_scalars<BFloat16>();
}

TEST(Half, DoublesAreRoundedOnce) {
  EXPECT_EQ(Tensor::scalar(1 + 0x1p-11 + 0x1p-40).item<Float16>().bits, 0x3c01);
}

TEST(Tensor, AllocatesAlignedZeros) {
  for (const int64_t size : {0, 3, 2'000'000}) {
    const Tensor zeros = Tensor::zeros(DType::I32, {size});
    EXPECT_EQ(reinterpret_cast<uintptr_t>(zeros.data()) % 64, 0);
    EXPECT_TRUE(identical(zeros, Tensor::of({size}, std::vector<int32_t>(size))));
  }
}

TEST(Tensor, RefusesImpossibleSizes) {
  EXPECT_THAT([] { Tensor::zeros(DType::F32, {1L << 40, 1L << 40}); }, refuses("overflows"));
  EXPECT_THAT([] { Tensor::zeros(DType::F32, {0, 1L << 40, 1L << 40}); }, refuses("overflows"));
  EXPECT_THAT([] { Tensor::zeros(DType::F64, {1L << 61}); }, refuses("overflows"));
  EXPECT_THAT([] { Tensor::zeros(DType::U8, {1L << 62}); }, refuses<Error>("out of memory"));
  EXPECT_THAT([] { Tensor::of<float>({2, 2}, {1, 2, 3}); }, refuses("4 elements, but 3"));
}

TEST(Tensor, CastsSaturateFloatsAndWrapIntegers) {
  const Tensor floats = Tensor::of<float>({6}, {-1.9F, 1.9F, 300, NAN, kInfinity, -3e19F});
  EXPECT_THAT(floats.to_vector<uint8_t>(), ElementsAre(0, 1, 255, 0, 255, 0));
  EXPECT_THAT(floats.to_vector<int64_t>(), ElementsAre(-1, 1, 300, 0, INT64_MAX, INT64_MIN));
  EXPECT_THAT(floats.to_vector<bool>(), Each(true));
  EXPECT_THAT(Tensor::of<int>({2}, {256, -1}).to_vector<uint8_t>(), ElementsAre(0, 255));
  EXPECT_THAT(Tensor::of({2}, std::vector{true, false}).to_vector<int>(), ElementsAre(1, 0));
}

TEST(Tensor, CastsBetweenEveryPairOfTypes) {
  for (int from = 1; from <= static_cast<int>(DType::F64); ++from) {
    for (int to = 1; to <= static_cast<int>(DType::F64); ++to) {
      const Tensor source = small_matrix().cast(static_cast<DType>(from)).transpose({1, 0});
      EXPECT_THAT(source.cast(static_cast<DType>(to)).to_vector<int>(),
                  ElementsAre(1, 4, 2, 5, 3, 6));
    }
  }
}

TEST(Tensor, ReshapeIsAViewWhereStridesAllow) {
  const Tensor source = Tensor::zeros(DType::F32, {4, 6}).transpose({1, 0});
  const Tensor split = source.reshape({2, 3, 1, 2, 2});
  EXPECT_EQ(split.data(), source.data());
  EXPECT_NE(source.reshape({24}).data(), source.data());
  EXPECT_THAT(small_matrix().transpose({1, 0}).reshape({6}).to_vector<int>(),
              ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT([] { small_matrix().reshape({4}); }, refuses("[2,3] (6 elements) to [4]"));
  EXPECT_THAT([] { small_matrix().transpose({0, 0}); }, refuses("[0,0]"));
}

TEST(Tensor, TakesRows) {
  const std::vector<int64_t> picks = {1, 1, 0};
  EXPECT_THAT(small_matrix().take_rows(picks).to_vector<int>(),
              ElementsAre(4, 5, 6, 4, 5, 6, 1, 2, 3));
  EXPECT_THAT(small_matrix().transpose({1, 0}).take_rows(picks).to_vector<int>(),
              ElementsAre(2, 5, 2, 5, 1, 4));
  EXPECT_THAT(small_matrix().rows(1, 2).to_vector<int>(), ElementsAre(4, 5, 6));
  EXPECT_THAT([] { small_matrix().take_rows(std::vector<int64_t>{2}); },
              refuses<OutOfRange>("row 2"));
  EXPECT_THAT([] { small_matrix().rows(1, 3); }, refuses<OutOfRange>("1 to 3"));
}

TEST(Tensor, CopiesOntoItsOwnTranspose) {
  Tensor square = Tensor::of<float>({2, 2}, {1, 2, 3, 4});
  square.copy_from(square.transpose({1, 0}));
  EXPECT_THAT(square.values<float>(), ElementsAre(1, 3, 2, 4));
}

TEST(Tensor, ViewsOfAReadOnlyTensorRefuseWrites) {
  Tensor view = small_matrix().read_only().reshape({3, 2}).rows(0, 1);
  EXPECT_THAT([&] { view.copy_from(Tensor::scalar(1)); }, refuses("read-only f32[1,2]"));
  EXPECT_FALSE(view.clone().is_read_only());
}

TEST(NamedTensors, KeepsOrderAndNamesWhatItHas) {
  NamedTensors tensors{{"b", small_matrix()}, {"a", small_matrix()}};
  tensors.set("b", Tensor::scalar(7));
  EXPECT_THAT(tensors.names(), ElementsAre("b", "a"));
  EXPECT_EQ(tensors.at("b").item<int>(), 7);
  EXPECT_THAT([&] { tensors.at("c"); }, refuses("[b,a]"));
  EXPECT_THAT([] { NamedTensors({{"a", small_matrix()}, {"a", small_matrix()}}); }, refuses("'a'"));
}

TEST(NamedTensors, ACopyFindsAndSetsItsOwn) {
  NamedTensors first;
  for (int i = 0; i < 1000; ++i) first.set(join_text(i), Tensor::scalar(i));
  NamedTensors second{{"old", small_matrix()}};
  second = first;
  second.set("500", Tensor::scalar(-1));
  for (int i = 0; i < 1000; ++i) {
    EXPECT_EQ(first.at(join_text(i)).item<int>(), i);
    EXPECT_EQ(second.at(join_text(i)).item<int>(), i == 500 ? -1 : i);
  }
  EXPECT_EQ(second.find("old"), nullptr);
}

}  // namespace
}  // namespace weft
