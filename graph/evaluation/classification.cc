#include "weft/graph/evaluation/classification.h"

#include <algorithm>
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

/// `Example::log_total`; nothing if the scores are a distribution already.
std::optional<double> log_total(std::span<const float> row) {
  const auto [least, peak] = std::ranges::minmax(row);
  if (least >= 0 && std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) < 1e-4) return {};
  // Summing the others apart from the peak keeps confident examples distinct.
  const auto top = std::ranges::max_element(row);
  double others = 0;
  for (auto score = row.begin(); score != row.end(); ++score)
    others += score == top ? 0 : std::exp(double{*score} - peak);
  return std::log1p(others);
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
  std::vector<Example> new_examples;
  std::vector<float> new_scores;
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
    if (width > 1) {
      new_scores.insert(new_scores.end(), own.begin(), own.end());
    } else {
      const auto margin = static_cast<float>(own[0] - options_.threshold);
      new_scores.insert(new_scores.end(), {-margin, margin});
    }
    const std::span<const float> kept = std::span(new_scores).last(classes);
    new_examples.push_back({rows_ + row, static_cast<int64_t>(numbers[i]),
                            std::ranges::max_element(kept) - kept.begin(), log_total(kept)});
  }
  classes_ = classes;
  rows_ += examples[0];
  examples_.insert(examples_.end(), new_examples.begin(), new_examples.end());
  scores_.insert(scores_.end(), new_scores.begin(), new_scores.end());
}

void ClassificationMetrics::check_class(int64_t number) const {
  if (number < 0 || number >= classes_)
    throw OutOfRange("there is no class ", number, " among ", classes_);
}

double ClassificationMetrics::log_probability(int64_t example, int64_t of_class) const {
  const Example& known = examples_[example];
  const float* row = &scores_[example * classes_];
  if (!known.log_total) return std::log(double{row[of_class]});
  return double{row[of_class]} - row[known.predicted] - *known.log_total;
}

double ClassificationMetrics::top_k_accuracy(int64_t k) const {
  if (k < 1) throw InvalidArgument("k must be at least 1, not ", k);
  int64_t hits = 0;
  for (int64_t example = 0; example < count(); ++example) {
    const float* row = &scores_[example * classes_];
    const int64_t label = examples_[example].label;
    int64_t ahead = 0;
    for (int64_t i = 0; i < classes_; ++i)
      ahead += row[i] > row[label] || (row[i] == row[label] && i < label) ? 1 : 0;
    hits += ahead < k ? 1 : 0;
  }
  return ratio(hits, count());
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

ClassificationMetrics::Areas ClassificationMetrics::areas(int64_t of_class) const {
  check_class(of_class);
  std::vector<std::pair<double, bool>> ranked;
  ranked.reserve(count());
  for (int64_t example = 0; example < count(); ++example) {
    ranked.emplace_back(log_probability(example, of_class), examples_[example].label == of_class);
  }
  std::ranges::sort(ranked, std::greater());

  // Examples of equal rank cross the threshold together.
  double positives = 0;
  double negatives = 0;
  Areas sums{};
  for (auto tie = ranked.begin(); tie != ranked.end();) {
    const auto end = std::find_if(tie + 1, ranked.end(),
                                  [&](const auto& other) { return other.first != tie->first; });
    const double hits = std::count_if(tie, end, [](const auto& example) { return example.second; });
    const double misses = (end - tie) - hits;
    sums.roc += misses * (positives + hits / 2);
    positives += hits;
    negatives += misses;
    sums.precision_recall += hits * positives / (positives + negatives);
    tie = end;
  }
  if (positives == 0 || negatives == 0) return {std::nan(""), std::nan("")};
  return {sums.roc / (positives * negatives), sums.precision_recall / positives};
}

double ClassificationMetrics::area(std::optional<int64_t> of_class, double Areas::* measure) const {
  if (of_class) return areas(*of_class).*measure;
  double total = 0;
  double defined = 0;
  for (int64_t i = 0; i < classes_; ++i) {
    const double value = areas(i).*measure;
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
    if (example.predicted == example.label) continue;
    // Infinite logits give NaN, which no sort may see.
    const double likelihood = log_probability(i, example.label);
    ranked.emplace_back(std::isnan(likelihood) ? -HUGE_VAL : likelihood, i);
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
  if (internal::final_squash(graph, output) == Activation::Sigmoid) settings.threshold = 0.5;
  ClassificationMetrics metrics(std::move(settings));
  internal::for_each_prediction(model, data, options,
                                std::bind_front(&ClassificationMetrics::add, &metrics));
  return metrics;
}

}  // namespace weft
