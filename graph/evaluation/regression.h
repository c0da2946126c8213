// Measures of a regression, gathered batch by batch.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/graph/evaluation/evaluation_options.h"
#include "weft/graph/evaluation/moments.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/training/data.h"

namespace weft {

/// A column is a position on the last axis. Without one, a measure is the mean over the columns.
class RegressionMetrics {
 public:
  /// Both have one shape, except that `labels` may leave out a last axis of size 1. Rows where
  /// `mask` is zero are left out. Throws InvalidArgument if another has a label that is not finite.
  void add(const Tensor& predictions, const Tensor& labels, const std::optional<Tensor>& mask = {});

  /// The rows that were not left out.
  int64_t count() const { return count_; }
  double mean_squared_error(std::optional<int64_t> column = {}) const;
  double mean_absolute_error(std::optional<int64_t> column = {}) const;
  /// The share of the labels' variance that is explained. For constant labels it is 1 if the
  /// predictions are exact, else 0.
  double r_squared(std::optional<int64_t> column = {}) const;

 private:
  struct Column {
    double squared_error = 0;
    double absolute_error = 0;
    internal::Moments labels;
  };

  double measure(std::optional<int64_t> column, double (*of)(const Column&, double count)) const;

  int64_t count_ = 0;
  std::vector<Column> columns_;
};

/// Runs `model` over `data`, and measures the output that the labels are named for, or its only
/// one.
RegressionMetrics evaluate_regression(const Model& model, const DataSource& data,
                                      const EvaluationOptions& options = {});

}  // namespace weft
