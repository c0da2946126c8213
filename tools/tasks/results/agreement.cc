#include "weft/tools/tasks/results/agreement.h"

#include <algorithm>
#include <cmath>

namespace weft::tasks {
namespace {

/// Of one output.
class Differences {
 public:
  void add(const Tensor& found, const Tensor& expected) {
    if (!is_floating(expected.dtype()) || found.shape() != expected.shape() ||
        expected.num_elements() == 0)
      return;
    const std::vector<float> all_ours = found.to_vector<float>();
    const std::vector<float> all_theirs = expected.to_vector<float>();
    const size_t width = all_theirs.size() / (expected.rank() > 1 ? expected.shape()[0] : 1);
    could_be_classes_ = expected.rank() == 2 && width > 1;
    for (size_t first = 0; first < all_theirs.size(); first += width)
      add_row(std::span(all_ours).subspan(first, width),
              std::span(all_theirs).subspan(first, width));
  }

  std::optional<Agreement> agreement() const {
    if (count_ == 0) return std::nullopt;
    const double mean = sum_ / count_;
    const double variance = squares_ / count_ - mean * mean;
    // Numbers that are all alike are measured by their size.
    const double spread = variance > 1e-12 * mean * mean ? variance : mean * mean;
    const double error = errors_ == 0 ? 0 : std::sqrt(errors_ / count_ / spread);
    return Agreement{std::isnan(error) ? INFINITY : error, cosines_ / rows_,
                     could_be_classes_ ? std::optional(same_ / rows_) : std::nullopt};
  }

 private:
  void add_row(std::span<const float> ours, std::span<const float> theirs) {
    double product = 0;
    double own_squares = 0;
    double squares = 0;
    for (size_t i = 0; i < theirs.size(); ++i) {
      const double own = ours[i];
      const double other = theirs[i];
      if (!std::isfinite(other)) continue;
      ++count_;
      sum_ += other;
      errors_ += (own - other) * (own - other);
      product += own * other;
      own_squares += own * own;
      squares += other * other;
    }
    ++rows_;
    squares_ += squares;
    cosines_ += own_squares * squares == 0 ? own_squares == squares
                                           : product / std::sqrt(own_squares * squares);
    same_ += std::ranges::max_element(ours) - ours.begin() ==
                     std::ranges::max_element(theirs) - theirs.begin()
                 ? 1
                 : 0;
  }

  bool could_be_classes_ = false;
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double errors_ = 0;
  double rows_ = 0;
  double cosines_ = 0;
  double same_ = 0;
};

}  // namespace

std::optional<Agreement> measure_agreement(std::span<const NamedTensors> found,
                                           std::span<const NamedTensors> expected) {
  std::optional<Agreement> all;
  for (const std::string& name : expected[0].names()) {
    Differences differences;
    for (size_t batch = 0; batch < found.size(); ++batch)
      differences.add(found[batch].at(name), expected[batch].at(name));
    const std::optional<Agreement> own = differences.agreement();
    if (!all) all = own;
    if (all && own) all->error = std::max(all->error, own->error);
  }
  return all;
}

}  // namespace weft::tasks
