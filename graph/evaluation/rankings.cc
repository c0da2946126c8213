#include "weft/graph/evaluation/rankings.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace weft::internal {
namespace {

/// From 0 for a probability of 1, to 1 for one of 0. Its steps are finest where the odds are even.
double rank_of(double log_probability) {
  constexpr double kWidth = 6;
  const double odds =
      std::min(log_probability, 0.0) - std::log(-std::expm1(std::min(log_probability, 0.0)));
  if (!std::isfinite(odds)) return odds > 0 ? 0 : 1;
  return (1 - odds / (kWidth + std::abs(odds))) / 2;
}

}  // namespace

void Rankings::add(std::span<const double> log_probabilities, int64_t label) {
  classes_ = std::ssize(log_probabilities);
  if (bins_.empty() && std::ssize(scores_) + classes_ > kMostScores) {
    bins_.resize(classes_ * std::clamp<int64_t>(2 * kMostScores / classes_, 32, 1 << 16));
    for (size_t i = 0; i < labels_.size(); ++i) count(&scores_[i * classes_], labels_[i]);
    scores_ = std::vector<double>();
    labels_ = std::vector<int64_t>();
  }
  if (!bins_.empty()) return count(log_probabilities.data(), label);
  scores_.insert(scores_.end(), log_probabilities.begin(), log_probabilities.end());
  labels_.push_back(label);
}

void Rankings::count(const double* log_probabilities, int64_t label) {
  const int64_t bins = std::ssize(bins_) / classes_;
  for (int64_t i = 0; i < classes_; ++i) {
    const auto bin =
        static_cast<int64_t>(rank_of(log_probabilities[i]) * static_cast<double>(bins));
    Tie& tie = bins_[i * bins + std::min(bin, bins - 1)];
    ++(i == label ? tie.positives : tie.negatives);
  }
}

std::vector<Rankings::Tie> Rankings::ties(int64_t of_class) const {
  if (const int64_t bins = std::ssize(bins_) / classes_; bins > 0)
    return {bins_.begin() + of_class * bins, bins_.begin() + (of_class + 1) * bins};
  std::vector<std::pair<double, bool>> ranked;
  ranked.reserve(labels_.size());
  for (size_t i = 0; i < labels_.size(); ++i)
    ranked.emplace_back(scores_[i * classes_ + of_class], labels_[i] == of_class);
  std::ranges::sort(ranked, std::greater());
  std::vector<Tie> all;
  for (size_t i = 0; i < ranked.size(); ++i) {
    if (i == 0 || ranked[i].first != ranked[i - 1].first) all.emplace_back();
    ++(ranked[i].second ? all.back().positives : all.back().negatives);
  }
  return all;
}

Rankings::Areas Rankings::areas(int64_t of_class) const {
  double positives = 0;
  double negatives = 0;
  Areas sums{};
  for (const auto [hits, misses] : classes_ == 0 ? std::vector<Tie>() : ties(of_class)) {
    sums.roc += misses * (positives + hits / 2.0);
    positives += hits;
    negatives += misses;
    if (hits > 0) sums.precision_recall += hits * positives / (positives + negatives);
  }
  if (positives == 0 || negatives == 0) return {std::nan(""), std::nan("")};
  return {sums.roc / (positives * negatives), sums.precision_recall / positives};
}

}  // namespace weft::internal
