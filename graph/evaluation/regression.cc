#include "weft/graph/evaluation/regression.h"

#include <cmath>

#include "weft/graph/evaluation/predictions.h"

namespace weft {

void RegressionMetrics::add(const Tensor& predictions, const Tensor& labels,
                            const std::optional<Tensor>& mask) {
  AxisVector examples = predictions.shape().sizes();
  const int64_t width = examples.size() > 1 ? examples.back() : 1;
  if (examples.size() > 1) examples.erase(examples.size() - 1);
  if (labels.shape() != predictions.shape() && (width != 1 || labels.shape() != Shape(examples))) {
    throw InvalidArgument("the labels are ", describe(labels), ", but the predictions are ",
                          describe(predictions));
  }
  if (!columns_.empty() && width != std::ssize(columns_)) {
    throw InvalidArgument("the predictions are ", describe(predictions), ", but earlier ones had ",
                          columns_.size(), " columns");
  }
  const std::vector<uint8_t> present = internal::presence(mask, Shape(examples));
  const std::vector<double> predicted = predictions.to_vector<double>();
  const std::vector<double> labelled = labels.to_vector<double>();

  for (int64_t i = 0; i < std::ssize(labelled); ++i) {
    if (present[i / width] == 0 || std::isfinite(labelled[i])) continue;
    throw InvalidArgument("row ",
                          labels.rank() == 0 ? 0 : i * labels.shape()[0] / std::ssize(labelled),
                          ": the label is ", labelled[i], "; leave such rows out, or mask them");
  }
  columns_.resize(width);
  for (int64_t row = 0; row < std::ssize(present); ++row) {
    if (present[row] == 0) continue;
    ++count_;
    for (int64_t i = 0; i < width; ++i) {
      Column& column = columns_[i];
      const double label = labelled[row * width + i];
      const double error = predicted[row * width + i] - label;
      column.squared_error += error * error;
      column.absolute_error += std::abs(error);
      column.labels.add(label);
    }
  }
}

double RegressionMetrics::measure(std::optional<int64_t> column,
                                  double (*of)(const Column&, double count)) const {
  if (count_ == 0) throw InvalidArgument("no example has been added");
  if (column) {
    if (*column < 0 || *column >= std::ssize(columns_))
      throw OutOfRange("there is no column ", *column, " among ", columns_.size());
    return of(columns_[*column], count_);
  }
  double total = 0;
  for (const Column& each : columns_) total += of(each, count_);
  return total / columns_.size();
}

double RegressionMetrics::mean_squared_error(std::optional<int64_t> column) const {
  return measure(column,
                 [](const Column& sums, double count) { return sums.squared_error / count; });
}

double RegressionMetrics::mean_absolute_error(std::optional<int64_t> column) const {
  return measure(column,
                 [](const Column& sums, double count) { return sums.absolute_error / count; });
}

double RegressionMetrics::r_squared(std::optional<int64_t> column) const {
  return measure(column, [](const Column& sums, double) {
    if (sums.labels.squares() == 0) return sums.squared_error == 0 ? 1.0 : 0.0;
    return 1 - sums.squared_error / sums.labels.squares();
  });
}

RegressionMetrics evaluate_regression(const Model& model, const DataSource& data,
                                      const EvaluationOptions& options) {
  RegressionMetrics metrics;
  internal::for_each_prediction(model, data, options,
                                std::bind_front(&RegressionMetrics::add, &metrics));
  return metrics;
}

}  // namespace weft
