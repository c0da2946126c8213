// Sampler: chooses the next token, as transformers does.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_set>

#include "weft/core/random.h"
#include "weft/tools/tasks/generator.h"

namespace weft::tasks {

class Sampler {
 public:
  /// Throws UsageError for an option out of range.
  Sampler(const GenerationOptions& options, const TextPreprocessing& usual,
          std::span<const int64_t> prompt);

  /// It changes the scores. Throws Error if they are not numbers.
  int64_t choose(std::span<float> scores);

 private:
  int64_t draw(std::span<const float> scores, float best);

  double temperature_;
  int64_t top_k_;
  double top_p_;
  double penalty_;
  Random random_;
  uint64_t draws_ = 0;
  std::unordered_set<int64_t> seen_;
};

}  // namespace weft::tasks
