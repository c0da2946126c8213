// A model's results as tables on stdout.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/cli/predictions.h"

namespace weft::cli {

struct Ranking {
  int64_t top = 0;
  /// One per class, or none to show the classes' numbers.
  std::vector<std::string> class_names;
  /// Whether the scores are known to be probabilities. Otherwise they are taken for logits, unless
  /// every row is a distribution already.
  bool scores_are_probabilities = false;
};

/// The best classes for each row of the output `name`, which is [rows, classes].
void print_classes(const Predictions& predictions, const std::string& name, const Ranking& ranking);

/// One line for each position of the output's first axis. A long line is cut short.
void print_values(const Predictions& predictions, const std::string& name);

}  // namespace weft::cli
