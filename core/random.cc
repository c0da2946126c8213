#include "weft/core/random.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "weft/core/error.h"
#include "weft/core/loops/vector_loops.h"
#include "weft/core/system/threads.h"

namespace weft {
namespace {

constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

/// SplitMix64's output function: a bijection in which every bit affects every other.
constexpr uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Vectors hash 32-bit counters, so each stretch of 2^32 elements gets a key of its own.
template <typename Fill>
void fill_in_runs(const Random& random, std::span<float> values, uint64_t first, const Fill& fill) {
  constexpr int64_t kGrain = 1 << 15;
  parallel_for(std::ssize(values), kGrain, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const uint64_t index = first + begin;
      const auto counter = static_cast<uint32_t>(index);
      const int64_t count = std::min(end - begin, (int64_t{1} << 32) - counter);
      fill(internal::RandomRun{mix(random.bits(index >> 32)), counter,
                               values.subspan(begin, count)});
      begin += count;
    }
  });
}

}  // namespace

Random::Random(uint64_t seed) : key_(mix(seed + kGoldenRatio)) {}

Random Random::from_key(uint64_t key) {
  Random random(0);
  random.key_ = key;
  return random;
}

Random Random::fork(uint64_t label) const { return from_key(mix(bits(label) ^ ~key_)); }

Random Random::fork(std::string_view label) const {
  Random random = fork(~uint64_t{label.size()});
  for (const unsigned char byte : label) random = random.fork(uint64_t{byte});
  return random;
}

uint64_t Random::bits(uint64_t index) const { return mix(key_ + (index + 1) * kGoldenRatio); }

void Random::fill_uniform(std::span<float> values, float low, float high, uint64_t first) const {
  if (low > high || !std::isfinite(high - low)) {
    throw InvalidArgument("cannot draw uniform numbers from [", low, ", ", high, ")");
  }
  fill_in_runs(*this, values, first,
               [=](const internal::RandomRun& run) { internal::draw_uniform(run, low, high); });
}

void Random::fill_normal(std::span<float> values, float mean, float deviation) const {
  if (deviation < 0 || !std::isfinite(deviation) || !std::isfinite(mean)) {
    throw InvalidArgument("cannot draw normal numbers of mean ", mean, " and deviation ",
                          deviation);
  }
  fill_in_runs(fork("normal"), values, 0, [=](const internal::RandomRun& run) {
    internal::draw_normal(run, mean, deviation);
  });
}

std::vector<int64_t> Random::permutation(int64_t count) const {
  if (count < 0) throw InvalidArgument("cannot shuffle ", count, " numbers");
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  // Not std::shuffle, whose order differs between standard libraries.
  for (int64_t last = count - 1; last > 0; --last) {
    std::swap(order[last], order[bits(last) % (last + 1)]);
  }
  return order;
}

}  // namespace weft
