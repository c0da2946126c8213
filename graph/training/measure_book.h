// MeasureBook: names the numbers that `fit` reports, and knows which way each is better.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/training/trainer_core.h"

namespace weft::internal {

class MeasureBook {
 public:
  /// Throws InvalidArgument if a custom measure's name is taken, or if early stopping is to watch
  /// what no epoch can have. It holds on to `options`.
  MeasureBook(const TrainerCore& core, const FitOptions& options);

  Measures of_training(const LossMean& loss) const;
  void add(const Validation& validation, Measures& measures) const;
  /// What early stopping is to lower.
  double watched(const Measures& measures) const;

 private:
  void add(const std::string& name, const LossMean& means, Measures& measures) const;
  [[noreturn]] void refuse_watch(const Measures& measures) const;

  const FitOptions& options_;
  /// For each loss: "/OUTPUT", or nothing if it is the only one.
  std::vector<std::string> suffixes_;
};

}  // namespace weft::internal
