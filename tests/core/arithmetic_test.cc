#include <algorithm>
#include <cmath>

#include "tests/core/support.h"
#include "weft/core/ndarray.h"

namespace weft {
namespace {

using testing::ElementsAre;

template <typename L, typename R>
concept Adds = requires(L left, R right) { left + right; };
template <typename L>
concept AddsInPlace = requires(L left) { left += 1; };

static_assert(Adds<NdArray<const float>, NdArray<float>> && Adds<double, NdArray<Float16>>);
static_assert(!Adds<NdArray<int>, double>, "the fraction would be lost");
static_assert(!Adds<NdArray<float>, NdArray<double>> && !Adds<Tensor, NdArray<float>>);
static_assert(AddsInPlace<NdArray<int>> && !AddsInPlace<NdArray<const int>>);

NdArray<float> matrix() { return array_of<float>({{1, 2, 3}, {4, 5, 6}}); }

TEST(Operators, WorkOnTensorsToo) {
  const Tensor x = matrix();
  EXPECT_THAT((1 - x * Tensor::of<float>({3}, {1, 2, 4}) / 2).to_vector<float>(),
              ElementsAre(0.5, -1, -5, -1, -4, -11));
  EXPECT_THAT(argmax(-x, 1).to_vector<int>(), ElementsAre(0, 0));
  EXPECT_EQ(argmax(x), 5);
  EXPECT_EQ(sum(x.cast(DType::U8) * 40).item<int>(), 21 * 40);
  EXPECT_THAT(mean(x, 0).to_vector<float>(), ElementsAre(2.5, 3.5, 4.5));
  EXPECT_EQ(x.reshape({-1, 2}).shape(), Shape({3, 2}));
  EXPECT_THROW(x.reshape({-1, 4}), InvalidArgument);
  EXPECT_THROW(x + x.cast(DType::F64), InvalidArgument);
  EXPECT_THROW(x.cast(DType::I32) * 0.5, InvalidArgument);
}

TEST(Operators, BroadcastAndKeepTheOrderOfScalars) {
  const auto row = vector_of({1.0F, 2.0F, 4.0F});
  EXPECT_EQ(matrix() * row - array_of<float>({{1}, {2}}),
            array_of<float>({{0, 3, 11}, {2, 8, 22}}));
  EXPECT_THAT(1 - row, ElementsAre(0, -1, -3));
  EXPECT_THAT(8 / -row, ElementsAre(-8, -4, -2));
  EXPECT_THAT(+row / 2, ElementsAre(0.5, 1, 2));
  EXPECT_THAT(pow(2, row), ElementsAre(2, 4, 16));
  EXPECT_THAT(clip(row, 1.5, 3), ElementsAre(1.5, 2, 3));
  EXPECT_THAT((sqrt(row.cast<Float16>() * row.cast<Float16>()) + 0.5).cast<float>(),
              ElementsAre(1.5, 2.5, 4.5));
}

TEST(Operators, RefuseWhatTheyCannotDoRight) {
  EXPECT_THAT([] { matrix() + ones({2}); }, refuses("[2,3] and [2] do not broadcast"));
  EXPECT_THAT([] { ones({3}) += matrix(); }, refuses("[2,3] does not broadcast to [3]"));
  EXPECT_THAT([] { of_bytes({1}) + 200; }, refuses<OutOfRange>("200 is out of range for i8"));
  EXPECT_THAT([] { return zeros<uint64_t>({1}) < -1; }, refuses<OutOfRange>("-1"));
  EXPECT_THAT([] { of_booleans({1}) + true; }, refuses("bool[1]"));
}

TEST(Operators, IntegerDivisionByZeroChangesNothing) {
  const auto values = vector_of({6, -7, 8});
  EXPECT_THAT(([&] { values /= vector_of({2, 2, 0}); }), refuses("8 / 0"));
  EXPECT_THAT(values /= 2, ElementsAre(3, -3, 4));
}

TEST(Operators, InPlaceReadTheOverlappingSourceFirst) {
  const auto values = arange(5);
  values[from(1)] += values[to(-1)];
  EXPECT_THAT(values, ElementsAre(0, 1, 3, 5, 7));
  const auto rows = matrix();
  rows -= rows[0];
  EXPECT_THAT(rows, ElementsAre(0, 0, 0, 3, 3, 3));
}

TEST(Comparisons, GiveMasks) {
  const auto x = vector_of({1.0, 2.0, std::nan(""), 4.0});
  EXPECT_THAT((x >= 2) & !(x > 3), ElementsAre(false, true, false, false));
  EXPECT_THAT(where(is_nan(x) | equal(x, 4), 0, x), ElementsAre(1, 2, 0, 0));
  EXPECT_THAT(where(not_equal(x, x), 1, 0.5), ElementsAre(0.5, 0.5, 1, 0.5));
  EXPECT_EQ(sum(x < 3), 2);
  EXPECT_TRUE(any(x <= 1) && !all(x > 0));
  EXPECT_NE(x, x);
  EXPECT_NE(matrix(), matrix().reshape({6}));
}

TEST(Allclose, FollowsNumPy) {
  EXPECT_TRUE(allclose(vector_of({1e10, 1e-9}), vector_of({1.00001e10, 0.0})));
  EXPECT_FALSE(allclose(vector_of({1e10, 1e-7}), vector_of({1.00001e10, 1e-8})));
  EXPECT_FALSE(allclose(scalar_of(1.0F), scalar_of(INFINITY)));
  EXPECT_FALSE(allclose(scalar_of(NAN), scalar_of(NAN)));
  EXPECT_TRUE(
      allclose(vector_of({NAN, INFINITY}), vector_of({NAN, INFINITY}), {.equal_nan = true}));
}

TEST(Reductions, WorkOverAnyAxes) {
  EXPECT_EQ(sum(matrix()), 21);
  EXPECT_EQ(sum(matrix(), 0), array_of<float>({5, 7, 9}));
  EXPECT_EQ(mean(matrix(), -1, true), array_of<float>({{2}, {5}}));
  EXPECT_EQ(max(matrix(), {0, 1}), scalar_of(6.0F));
  EXPECT_THAT(product(matrix(), 1), ElementsAre(6, 120));
  EXPECT_THAT(variance(matrix(), 1, false, 1), ElementsAre(1, 1));
  EXPECT_THAT(argmin(-matrix(), 0), ElementsAre(1, 1, 1));
  EXPECT_THAT(([] { sum(matrix(), {1, -1}); }), refuses("twice"));
  EXPECT_THAT([] { sum(matrix(), 2); }, refuses<OutOfRange>("axis 2"));
  EXPECT_THAT([] { argmax(of_ints({0})); }, refuses("no elements"));
}

TEST(Reductions, NeitherOverflowNorCancel) {
  EXPECT_EQ(sum(full<uint8_t>({1000}, 255)), 255'000);
  EXPECT_EQ(mean(vector_of({1, 2})), 1.5);
  EXPECT_EQ(mean(full({1000}, Float16(1000))), 1000);
  EXPECT_EQ(variance(arange<float>(50'000, 50'004)), 1.25);
}

TEST(Argmax, FindsTheFirstExtremeOrNanAtAnyPlace) {
  for (const int64_t size : {5, 32, 37, 2049, 32'771}) {
    for (int64_t place = 0; place < size; place += place + 45 < size ? 1 + (size - place) / 9 : 1) {
      const auto values = zeros({size});
      values(place) = values(size - 1) = 1;
      ASSERT_EQ(argmax(values), place);
      ASSERT_EQ(argmin(-values.cast<int>()), place);
      values(0) = INFINITY;
      values(place) = values(size - 1) = NAN;
      ASSERT_EQ(argmax(values.cast<double>()), place);
    }
  }
}

TEST(Argmax, AgreesWithTheStandardLibraryAmongManyTies) {
  for (int64_t size = 1; size < 50'000; size += 1 + size / 25) {
    for (const int64_t distinct : {size / 8 + 2, 2 * size}) {
      const auto values = random_integers({size}, Random(size), 0, distinct).cast<float>();
      const std::span<float> plain = values.values();
      ASSERT_EQ(argmax(values), std::ranges::max_element(plain) - plain.begin()) << size;
      ASSERT_EQ(argmin(values.cast<uint64_t>()), std::ranges::min_element(plain) - plain.begin());
    }
  }
}

TEST(Joining, ConcatenatesAndStacks) {
  EXPECT_THAT(concatenate({matrix(), zeros({2, 0}), ones({2, 1})}, -1),
              ElementsAre(1, 2, 3, 1, 4, 5, 6, 1));
  EXPECT_EQ(stack({matrix()[0], matrix()[1]}, 1), matrix().transpose());
  EXPECT_THAT(stack({scalar_of("a"), scalar_of("b")}), ElementsAre("a", "b"));
  EXPECT_THAT(([] { concatenate({matrix(), ones({1, 2})}); }),
              refuses("[2,3] and [1,2] along axis 0"));
  EXPECT_THAT(([] { stack({ones({1}), ones({2})}); }), refuses("[1] and [2]"));
  EXPECT_THAT([] { stack(std::vector<NdArray<int>>()); }, refuses("no arrays"));
}

}  // namespace
}  // namespace weft
