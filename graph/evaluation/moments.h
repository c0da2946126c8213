// A running mean and deviation.
#pragma once

#include <cmath>

namespace weft::internal {

/// Welford's recurrence, which loses nothing when the mean is far larger than the deviation.
class Moments {
 public:
  /// `weight` is positive.
  void add(double value, double weight = 1) {
    weight_ += weight;
    const double step = value - mean_;
    mean_ += step * (weight / weight_);
    squares_ += weight * step * (value - mean_);
  }

  double mean() const { return mean_; }
  /// The weighted sum of the squared distances from the mean.
  double squares() const { return squares_; }
  /// The population's, or 1 for a constant, which then scales to zeros.
  double deviation() const { return squares_ > 0 ? std::sqrt(squares_ / weight_) : 1; }

 private:
  double weight_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

}  // namespace weft::internal
