#include "weft/tools/tasks/results/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "weft/core/error.h"

namespace weft::tasks {
namespace {

void score_two(float score, bool is_probability, std::span<Choice> choices) {
  const float second = is_probability ? score : 1 / (1 + std::exp(-score));
  const float first = is_probability ? 1 - score : 1 / (1 + std::exp(score));
  choices[0] = {0, first, is_probability ? first : -score};
  choices[1] = {1, second, score};
}

void score_all(std::span<const float> row, bool are_probabilities, std::span<Choice> choices) {
  const auto [least, peak] = std::ranges::minmax(row);
  const bool as_given =
      are_probabilities ||
      (least >= 0 && std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) < 1e-4);
  double total = 0;
  for (int64_t i = 0; i < std::ssize(row); ++i) {
    choices[i] = {i, as_given ? row[i] : std::exp(row[i] - peak), row[i]};
    total += choices[i].probability;
  }
  if (as_given) return;
  for (Choice& choice : choices)
    choice.probability = static_cast<float>(choice.probability / total);
}

}  // namespace

std::vector<Choice> Ranking::rank(const Tensor& scores, std::span<const std::string> ids) const {
  if (ids.empty()) return {};
  const std::vector<float> values = scores.to_vector<float>();
  const size_t width = values.size() / ids.size();
  std::vector<Choice> best;
  best.reserve(ids.size() * top);
  std::vector<Choice> all(std::max<size_t>(width, 2));
  for (size_t row = 0; row < ids.size(); ++row) {
    if (width == 1) {
      score_two(values[row], scores_are_probabilities, all);
    } else {
      score_all(std::span(values).subspan(row * width, width), scores_are_probabilities, all);
    }
    if (std::ranges::any_of(all, [](const Choice& one) { return std::isnan(one.probability); })) {
      throw InvalidArgument("the scores for ", ids[row], " are not finite, so no class is best; ",
                            "look for NaN in the input, or see them with `.values_only`");
    }
    std::ranges::partial_sort(all, all.begin() + top, std::less(),
                              [](const Choice& one) { return std::pair(-one.score, one.index); });
    best.insert(best.end(), all.begin(), all.begin() + top);
  }
  return best;
}

std::string Ranking::name(int64_t index) const {
  return index < std::ssize(class_names) ? class_names[index] : join_text(index);
}

}  // namespace weft::tasks
