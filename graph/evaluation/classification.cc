#include "weft/graph/evaluation/classification.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"
#include "weft/graph/evaluation/predictions.h"

namespace weft {
namespace {

double ratio(double part, double whole) { return whole == 0 ? 0 : part / whole; }

Tensor classes_last(const Tensor& tensor) {
  if (tensor.rank() < 4) return tensor;
  AxisVector order = {0};
  for (int axis = 2; axis < tensor.rank(); ++axis) order.push_back(axis);
  order.push_back(1);
  return tensor.transpose(order);
}

/// One per example, as doubles so that a label which is not whole can be refused.
std::vector<double> class_numbers(const Tensor& labels, const Tensor& scores, const Shape& examples,
                                  int64_t width) {
  if (labels.shape() == examples) return labels.to_vector<double>();
  const Tensor rows = classes_last(labels);
  if (rows.rank() == scores.rank() &&
      rows.shape() == classes_last(scores).shape().with_size(-1, 1)) {
    return rows.to_vector<double>();
  }
  if (labels.shape() != scores.shape()) {
    throw InvalidArgument("the labels are ", describe(labels), ", but the scores ",
                          describe(scores), " need ", examples);
  }
  const std::vector<double> hot = rows.to_vector<double>();
  std::vector<double> numbers;
  for (auto row = hot.begin(); row != hot.end(); row += width) {
    const bool is_one_class = std::abs(std::accumulate(row, row + width, 0.0) - 1) < 1e-2;
    numbers.push_back(is_one_class ? std::max_element(row, row + width) - row : std::nan(""));
  }
  return numbers;
}

bool could_be_probabilities(const std::vector<float>& values, int64_t width) {
  for (auto row = values.begin(); row != values.end(); row += width) {
    if (*std::min_element(row, row + width) < 0 ||
        std::abs(std::accumulate(row, row + width, 0.0) - 1) > 1e-4)
      return false;
  }
  return true;
}

/// Infinite logits would give NaN, which no sort may see.
std::vector<double> log_probabilities(std::span<const float> scores, bool are_probabilities) {
  std::vector<double> logs(scores.begin(), scores.end());
  const auto top = std::ranges::max_element(scores);
  // Summing the others apart from the peak keeps confident examples distinct.
  double others = 0;
  for (auto score = scores.begin(); !are_probabilities && score != scores.end(); ++score)
    others += score == top ? 0 : std::exp(double{*score} - *top);
  const double log_total = std::log1p(others);
  for (double& each : logs) {
    each = are_probabilities ? std::log(each) : (each == *top ? 0 : each - *top) - log_total;
    if (std::isnan(each)) each = -HUGE_VAL;
  }
  return logs;
}

std::string percent(double share) { return text::percent(share, 2); }

}  // namespace

struct ClassificationMetrics::Tally {
  static double precision(const Tally& tally) { return ratio(tally.hits, tally.predicted); }
  static double recall(const Tally& tally) { return ratio(tally.hits, tally.labelled); }
  static double f1(const Tally& tally) {
    return ratio(2.0 * tally.hits, tally.labelled + tally.predicted);
  }

  int64_t hits = 0;
  int64_t labelled = 0;
  int64_t predicted = 0;
};

ClassificationMetrics::ClassificationMetrics(ClassificationOptions options)
    : options_(std::move(options)) {}

void ClassificationMetrics::add(const Tensor& scores, const Tensor& labels,
                                const std::optional<Tensor>& mask) {
  const Tensor rows =
      scores.rank() == 1 ? scores.reshape({scores.shape()[0], 1}) : classes_last(scores);
  const int64_t width = rows.rank() == 0 ? 0 : rows.shape()[-1];
  const int64_t classes = std::max<int64_t>(width, 2);
  if (width == 0 || (classes_ != 0 && classes != classes_)) {
    throw InvalidArgument("the scores ", describe(scores), " are not those of ",
                          std::max<int64_t>(classes_, 2), " classes");
  }
  const Shape examples(std::span(rows.shape().begin(), rows.shape().end() - 1));
  const std::vector<double> numbers = class_numbers(labels, scores, examples, width);
  const std::vector<uint8_t> present = internal::presence(mask, examples);
  const std::vector<float> values = rows.to_vector<float>();

  const std::optional<int64_t>& ignored = options_.ignored_label;
  std::vector<int64_t> counted;
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (present[i] == 0 || (ignored && numbers[i] == *ignored)) continue;
    const int64_t row = i / (std::ssize(numbers) / examples[0]);
    const std::span<const float> own(&values[i * width], width);
    if (std::isnan(numbers[i]))
      throw InvalidArgument("row ", row, ": the labels do not name exactly one class");
    if (!(numbers[i] >= 0 && numbers[i] < classes) || numbers[i] != std::floor(numbers[i])) {
      throw OutOfRange("row ", row, ": label ", numbers[i], " is not a class in 0..", classes - 1);
    }
    if (std::ranges::any_of(own, [](float score) { return std::isnan(score); }))
      throw InvalidArgument("row ", row, ": a score is NaN");
    counted.push_back(i);
  }

  classes_ = classes;
  if (!options_.are_probabilities && !counted.empty())
    options_.are_probabilities = could_be_probabilities(values, width);
  if (width == 1) options_.are_probabilities = false;
  for (const int64_t i : counted) {
    const auto margin = static_cast<float>(values[i * width] - options_.threshold);
    const std::array pair = {-margin, margin};
    add_example(rows_ + i / (std::ssize(numbers) / examples[0]), static_cast<int64_t>(numbers[i]),
                width == 1 ? std::span<const float>(pair) : std::span(&values[i * width], width));
  }
  rows_ += examples[0];
}

void ClassificationMetrics::add_example(int64_t row, int64_t label, std::span<const float> scores) {
  int64_t ahead = 0;
  for (int64_t i = 0; i < classes_; ++i)
    ahead += scores[i] > scores[label] || (scores[i] == scores[label] && i < label) ? 1 : 0;
  const std::vector<double> logs = log_probabilities(scores, *options_.are_probabilities);
  examples_.push_back(
      {row, label, std::ranges::max_element(scores) - scores.begin(), ahead, logs[label]});
  rankings_.add(logs, label);
}

void ClassificationMetrics::check_class(int64_t number) const {
  if (number < 0 || number >= classes_)
    throw OutOfRange("there is no class ", number, " among ", classes_);
}

double ClassificationMetrics::top_k_accuracy(int64_t k) const {
  if (k < 1) throw InvalidArgument("k must be at least 1, not ", k);
  return ratio(
      std::ranges::count_if(examples_, [k](const Example& each) { return each.ahead < k; }),
      count());
}

std::vector<ClassificationMetrics::Tally> ClassificationMetrics::tally() const {
  std::vector<Tally> tallies(classes_);
  for (const Example& example : examples_) {
    ++tallies[example.label].labelled;
    ++tallies[example.predicted].predicted;
    tallies[example.label].hits += example.predicted == example.label ? 1 : 0;
  }
  return tallies;
}

double ClassificationMetrics::tallied(std::optional<int64_t> of_class,
                                      double (*measure)(const Tally&)) const {
  std::vector<Tally> tallies = tally();
  if (of_class) {
    check_class(*of_class);
    return measure(tallies[*of_class]);
  }
  std::erase_if(tallies, [](const Tally& each) { return each.labelled + each.predicted == 0; });
  return ratio(std::transform_reduce(tallies.begin(), tallies.end(), 0.0, std::plus(), measure),
               tallies.size());
}

double ClassificationMetrics::precision(std::optional<int64_t> of_class) const {
  return tallied(of_class, Tally::precision);
}
double ClassificationMetrics::recall(std::optional<int64_t> of_class) const {
  return tallied(of_class, Tally::recall);
}
double ClassificationMetrics::f1(std::optional<int64_t> of_class) const {
  return tallied(of_class, Tally::f1);
}

Tensor ClassificationMetrics::confusion_matrix() const {
  Tensor matrix = Tensor::zeros(DType::I64, {classes_, classes_});
  const std::span<int64_t> cells = matrix.mutable_values<int64_t>();
  for (const Example& example : examples_) ++cells[example.label * classes_ + example.predicted];
  return matrix;
}

double ClassificationMetrics::area(std::optional<int64_t> of_class, double Areas::* measure) const {
  if (of_class) {
    check_class(*of_class);
    return rankings_.areas(*of_class).*measure;
  }
  double total = 0;
  double defined = 0;
  for (int64_t i = 0; i < classes_; ++i) {
    const double value = rankings_.areas(i).*measure;
    if (std::isnan(value)) continue;
    total += value;
    ++defined;
  }
  return defined == 0 ? std::nan("") : total / defined;
}

double ClassificationMetrics::roc_area(std::optional<int64_t> of_class) const {
  return area(of_class, &Areas::roc);
}

double ClassificationMetrics::precision_recall_area(std::optional<int64_t> of_class) const {
  return area(of_class, &Areas::precision_recall);
}

std::vector<ClassificationMetrics::Mistake> ClassificationMetrics::worst_mistakes(
    int64_t most) const {
  std::vector<std::pair<double, int64_t>> ranked;
  for (int64_t i = 0; i < count(); ++i) {
    const Example& example = examples_[i];
    if (example.predicted != example.label) ranked.emplace_back(example.log_probability, i);
  }
  std::vector<Mistake> mistakes(std::clamp<int64_t>(most, 0, std::ssize(ranked)));
  std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(mistakes));
  for (size_t i = 0; i < mistakes.size(); ++i) {
    const Example& example = examples_[ranked[i].second];
    mistakes[i] = {example.row, example.label, example.predicted};
  }
  return mistakes;
}

std::string ClassificationMetrics::report() const {
  std::vector<std::vector<std::string>> rows = {{"class", "precision", "recall", "F1", "examples"}};
  const std::vector<std::string>& names = options_.class_names;
  for (size_t i = 0; const Tally& each : tally()) {
    rows.push_back({i < names.size() ? names[i] : join_text(i), percent(Tally::precision(each)),
                    percent(Tally::recall(each)), percent(Tally::f1(each)),
                    join_text(each.labelled)});
    ++i;
  }
  return join_text(text::aligned({rows}), "accuracy ", percent(accuracy()), " on ", count(),
                   " examples\n");
}

ClassificationMetrics evaluate_classification(const Model& model, const DataSource& data,
                                              const EvaluationOptions& options) {
  const ComputationGraph& graph = model.graph();
  const std::string output = internal::labelled_output(graph, data, options);
  ClassificationOptions settings{.ignored_label = options.ignored_label};
  if (output == graph.outputs()[0].name) settings.class_names = graph.metadata().class_names;
  const Activation squash = internal::final_squash(graph, output);
  if (squash == Activation::Sigmoid) settings.threshold = 0.5;
  settings.are_probabilities = squash == Activation::Softmax;
  ClassificationMetrics metrics(std::move(settings));
  internal::for_each_prediction(model, data, options,
                                std::bind_front(&ClassificationMetrics::add, &metrics));
  return metrics;
}

}  // namespace weft
