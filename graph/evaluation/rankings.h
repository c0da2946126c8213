// How well each class's probability tells its examples from the others.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weft::internal {

/// It is exact for up to kMostScores probabilities. Past that it counts them in narrow bins, so
/// that its memory goes by the classes alone.
class Rankings {
 public:
  static constexpr int64_t kMostScores = 1 << 21;

  struct Areas {
    double roc;
    double precision_recall;
  };

  void add(std::span<const double> log_probabilities, int64_t label);
  /// NaN for a class that no example, or every example, has.
  Areas areas(int64_t of_class) const;

 private:
  /// The examples of equal rank, which cross a threshold together.
  struct Tie {
    uint32_t positives = 0;
    uint32_t negatives = 0;
  };

  void count(const double* log_probabilities, int64_t label);
  /// The most likely first.
  std::vector<Tie> ties(int64_t of_class) const;

  int64_t classes_ = 0;
  /// [example, class], and each example's class. Both are empty once there are bins.
  std::vector<double> scores_;
  std::vector<int64_t> labels_;
  /// [class, bin].
  std::vector<Tie> bins_;
};

}  // namespace weft::internal
