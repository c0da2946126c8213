// How a model is run over a data source to be measured.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft {

struct EvaluationOptions {
  /// Needed if the data has labels for several outputs.
  std::string output;
  int64_t batch_size = 256;
  /// For a classifier, a class number that marks examples to leave out.
  std::optional<int64_t> ignored_label;
};

}  // namespace weft
