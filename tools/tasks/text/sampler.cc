#include "weft/tools/tasks/text/sampler.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "weft/tools/tasks/messages.h"

namespace weft::tasks {
namespace {

struct Candidate {
  /// The score, and later the chance times some factor.
  float weight;
  int32_t id;
};

bool is_likelier(const Candidate& left, const Candidate& right) {
  return left.weight > right.weight || (left.weight == right.weight && left.id < right.id);
}

/// NaN if any is.
float best_of(std::span<const float> scores) {
  float best = -INFINITY;
  int wild = 0;
#pragma omp simd reduction(max : best) reduction(| : wild)
  for (size_t i = 0; i < scores.size(); ++i) {  // NOLINT(modernize-loop-convert): for OpenMP.
    best = scores[i] > best ? scores[i] : best;
    wild |= std::isnan(scores[i]) ? 1 : 0;
  }
  return wild != 0 ? NAN : best;
}

}  // namespace

Sampler::Sampler(const GenerationOptions& options, const TextPreprocessing& usual,
                 std::span<const int64_t> prompt)
    : temperature_(options.temperature.value_or(
          usual.temperature == 0 && (options.top_k || options.top_p) ? 1 : usual.temperature)),
      top_k_(options.top_k.value_or(usual.top_k)),
      top_p_(options.top_p.value_or(usual.top_p)),
      penalty_(options.repetition_penalty.value_or(usual.repetition_penalty)),
      random_(options.seed ? *options.seed : std::random_device()()),
      seen_(prompt.begin(), prompt.end()) {
  if (!(temperature_ >= 0) || std::isinf(temperature_))
    throw UsageError("`.temperature` is ", temperature_, ", but must be 0 or more");
  if (top_k_ < 0) throw UsageError("`.top_k` is ", top_k_, ", but must be 0 or more");
  if (!(top_p_ >= 0 && top_p_ <= 1))
    throw UsageError("`.top_p` is ", top_p_, ", but must lie in 0..1");
  if (!(penalty_ > 1e-6 && penalty_ < 1e6))
    throw UsageError("`.repetition_penalty` is ", penalty_, ", but must be positive and near 1");
}

int64_t Sampler::choose(std::span<float> scores) {
  if (const auto penalty = static_cast<float>(penalty_); penalty != 1) {
    for (const int64_t id : seen_) {
      if (id < std::ssize(scores))
        scores[id] = scores[id] < 0 ? scores[id] * penalty : scores[id] / penalty;
    }
  }
  const float best = best_of(scores);
  if (!std::isfinite(best)) throw Error("the model scores the next token as ", best);
  return *seen_
              .insert(temperature_ == 0 ? std::ranges::find(scores, best) - scores.begin()
                                        : draw(scores, best))
              .first;
}

int64_t Sampler::draw(std::span<const float> scores, float best) {
  // The draw has 53 bits, so it could hardly reach a token that is less likely than e^-37 times the
  // best.
  const double least = best - 37 * temperature_;
  std::vector<Candidate> candidates;
  for (int32_t id = 0; id < std::ssize(scores); ++id) {
    if (scores[id] >= least) candidates.push_back({scores[id], id});
  }
  if (top_k_ > 0 && top_k_ < std::ssize(candidates)) {
    std::ranges::partial_sort(candidates, candidates.begin() + top_k_, is_likelier);
    candidates.resize(top_k_);
  }
  double total = 0;
  for (Candidate& each : candidates)
    total += each.weight = std::exp(static_cast<float>((each.weight - best) / temperature_));
  if (top_p_ < 1) {
    // Those below this cannot together make up the share that is left out, so they need no sorting.
    const double negligible =
        std::min((1 - top_p_) * total / static_cast<double>(candidates.size()), 1.0);
    std::erase_if(candidates, [&](const Candidate& each) { return each.weight < negligible; });
    std::ranges::sort(candidates, is_likelier);
    const double enough = top_p_ * std::exchange(total, 0);
    size_t kept = 0;
    while (kept == 0 || (kept < candidates.size() && total < enough))
      total += candidates[kept++].weight;
    candidates.resize(kept);
  }
  double left = static_cast<double>(random_.bits(draws_++) >> 11) * 0x1p-53 * total;
  for (const Candidate& each : candidates) {
    left -= each.weight;
    if (left < 0) return each.id;
  }
  return candidates.back().id;
}

}  // namespace weft::tasks
