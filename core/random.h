// Seeded random numbers that do not depend on the order in which they are drawn.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace weft {

/// An endless, immutable sequence of random numbers: element i depends only on the key and on i.
/// Results are the same on any thread count. To get other numbers, `fork`.
class Random {
 public:
  explicit Random(uint64_t seed);
  /// The sequence whose `key()` is `key`.
  static Random from_key(uint64_t key);
  uint64_t key() const { return key_; }

  /// An independent sequence, the same each time for the same label.
  Random fork(uint64_t label) const;
  Random fork(std::string_view label) const;

  /// Element `index`, as 64 random bits.
  uint64_t bits(uint64_t index) const;
  /// Fills `values` with numbers in [low, high), from elements first, first + 1, ...
  void fill_uniform(std::span<float> values, float low = 0, float high = 1,
                    uint64_t first = 0) const;
  /// Fills `values` from the normal distribution.
  void fill_normal(std::span<float> values, float mean = 0, float deviation = 1) const;
  /// The numbers 0..count-1, shuffled.
  std::vector<int64_t> permutation(int64_t count) const;

 private:
  uint64_t key_;
};

}  // namespace weft
