// From a classifier's scores to its best classes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "weft/core/tensor.h"

namespace weft::tasks {

struct Choice {
  int64_t index = 0;
  float probability = 0;
  float score = 0;
};

struct Ranking {
  /// What a model's scores are. The model says so, and never a row.
  enum class Scores : uint8_t {
    /// Of classes, which exclude each other.
    Logits,
    /// Of tags, each of which applies or not.
    SeparateLogits,
    Probabilities,
  };

  /// `top` choices for each row of `scores`, the best first. One score per row stands for the
  /// second of two classes. Throws InvalidArgument, with the row's id, if its scores rank nothing.
  std::vector<Choice> rank(const Tensor& scores, std::span<const std::string> ids) const;

  /// The class's name, or else its number.
  std::string name(int64_t index) const;

  /// At most the number of classes.
  int64_t top = 1;
  std::vector<std::string> class_names;
  Scores kind = Scores::Logits;
};

}  // namespace weft::tasks
