#include "weft/tools/tasks/results/ranking.h"

#include <algorithm>
#include <cmath>

#include "weft/core/error.h"

namespace weft::tasks {
namespace {

using Scores = Ranking::Scores;

float logistic(float score) { return 1 / (1 + std::exp(-score)); }

void score_two(float score, Scores kind, std::span<Choice> choices) {
  const bool is_probability = kind == Scores::Probabilities;
  choices[0] =
      is_probability ? Choice{0, 1 - score, 1 - score} : Choice{0, logistic(-score), -score};
  choices[1] = {1, is_probability ? score : logistic(score), score};
}

void score_all(std::span<const float> row, Scores kind, std::span<Choice> choices) {
  const float peak = std::ranges::max(row);
  double total = 0;
  for (int64_t i = 0; i < std::ssize(row); ++i) {
    const float weight = kind == Scores::Logits           ? std::exp(row[i] - peak)
                         : kind == Scores::SeparateLogits ? logistic(row[i])
                                                          : row[i];
    choices[i] = {i, weight, row[i]};
    total += weight;
  }
  if (kind != Scores::Logits) return;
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
      score_two(values[row], kind, all);
    } else {
      score_all(std::span(values).subspan(row * width, width), kind, all);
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
