#include "weft/core/random.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/core/support.h"
#include "weft/core/system/thread_scope.h"

namespace weft {
namespace {

constexpr int kCount = 1 << 17;

std::vector<float> uniform(const Random& random, int count = kCount, uint64_t first = 0) {
  std::vector<float> values(count);
  random.fill_uniform(values, 0, 1, first);
  return values;
}

/// Of the pairs in a 16 x 16 grid. Independent uniform numbers give 255, give or take 23.
double chi_squared(std::span<const float> x, std::span<const float> y) {
  std::vector<int> cells(256);
  for (size_t i = 0; i < x.size(); ++i)
    ++cells.at(static_cast<int>(x[i] * 16) * 16 + static_cast<int>(y[i] * 16));
  const double expected = static_cast<double>(x.size()) / 256;
  double sum = 0;
  for (const int cell : cells) sum += (cell - expected) * (cell - expected) / expected;
  return sum;
}

TEST(Random, BitsAreThoseOfSplitMix64) {
  EXPECT_EQ(Random::from_key(0).bits(0), 0xe220a8397b1dcdaf);
  EXPECT_EQ(Random::from_key(0).bits(1), 0x6e789e6aa1b965f4);
}

TEST(Random, NeighboursSeedsAndForksAreIndependent) {
  const Random random(0);
  const std::vector<float> values = uniform(random);
  for (const auto& other :
       {uniform(random, kCount, 1), uniform(random, kCount, uint64_t{1} << 32), uniform(Random(1)),
        uniform(random.fork(0)), uniform(random.fork(""))}) {
    EXPECT_NEAR(chi_squared(values, other), 255, 4 * 23);
  }
  EXPECT_NE(random.fork("ab").key(), random.fork("a").fork("b").key());
}

TEST(Random, AnElementDependsOnlyOnItsIndex) {
  const uint64_t first = (uint64_t{1} << 32) - 11;
  const internal::ThreadScope three(3);
  const std::vector<float> whole = uniform(Random(7), kCount, first);
  for (const int i : {0, 10, 11, 12, kCount - 1})
    EXPECT_EQ(uniform(Random(7), 1, first + i)[0], whole[i]);
  const internal::ThreadScope one(1);
  EXPECT_EQ(uniform(Random(7), kCount, first), whole);
}

TEST(Random, UniformNumbersNeverReachTheUpperBound) {
  std::vector<float> values(1000);
  Random(1).fill_uniform(values, 1e7F, 1e7F + 2);
  EXPECT_EQ(std::ranges::min(values), 1e7F);
  EXPECT_EQ(std::ranges::max(values), 1e7F + 1);
  EXPECT_THAT([&] { Random(1).fill_uniform(values, 2, 1); }, refuses("[2, 1)"));
}

TEST(Random, NormalNumbersFollowTheirDistribution) {
  std::vector<float> values(kCount);
  Random(2).fill_normal(values, 5, 2);
  for (float& value : values)
    value = std::min(std::erfc((5 - value) / std::sqrt(8.0F)) / 2, 0.9999F);
  EXPECT_NEAR(chi_squared(std::span(values).first(kCount / 2), std::span(values).last(kCount / 2)),
              255, 4 * 23);
}

TEST(Random, PermutationHoldsEachNumberOnce) {
  std::vector<int64_t> sorted(100);
  std::iota(sorted.begin(), sorted.end(), 0);
  EXPECT_NE(Random(3).permutation(100), sorted);
  EXPECT_TRUE(std::ranges::is_permutation(Random(3).permutation(100), sorted));
}

}  // namespace
}  // namespace weft
