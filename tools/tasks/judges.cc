#include "weft/tools/tasks/judges.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "weft/core/array/kernels.h"
#include "weft/core/text/wording.h"
#include "weft/graph/evaluation/classification.h"
#include "weft/graph/evaluation/predictions.h"
#include "weft/graph/evaluation/regression.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/targets.h"
#include "weft/serialization/data/arrays/stored_array.h"
#include "weft/tools/tasks/losses.h"

namespace weft::tasks {
namespace {

/// Past this many classes, as in a language model, none is measured on its own.
constexpr int64_t kMostClasses = 2000;
constexpr int64_t kMostColumns = 50;
constexpr int64_t kMostPoints = 1000;

class ClassJudge final : public Judge {
 public:
  /// With `is_multi_label`, each score answers a question of its own.
  ClassJudge(std::vector<std::string> names, Activation squash, bool is_multi_label,
             int64_t most_mistakes)
      : names_(std::move(names)),
        is_multi_label_(is_multi_label),
        most_mistakes_(most_mistakes),
        metrics_({.threshold = squash == Activation::Sigmoid ? 0.5 : 0,
                  .ignored_label = internal::kIgnoredLabel,
                  .are_probabilities = squash == Activation::Softmax}) {}

  void add(const Tensor& output, const Tensor& labels, const std::optional<Tensor>& mask) override {
    if (is_multi_label_) return metrics_.add(output.reshape(output.shape().append({1})), labels);
    const bool is_pooled = output.rank() > 2 && labels.rank() == 1 &&
                           output.num_elements() == output.shape()[0] * output.shape()[1];
    metrics_.add(is_pooled ? output.reshape(output.shape().take(2)) : output, labels, mask);
  }

  void conclude(const ExampleSource& data, Findings& findings) override {
    findings.examples = metrics_.count();
    findings.measures = {{"accuracy", "accuracy", metrics_.accuracy(), true}};
    if (metrics_.num_classes() > 5) {
      findings.measures.push_back(
          {"top_5_accuracy", "top-5 accuracy", metrics_.top_k_accuracy(5), true});
    }
    for (const auto& [row, labelled, predicted] : metrics_.worst_mistakes(most_mistakes_)) {
      findings.mistakes.push_back({data.id(row), name(labelled), name(predicted)});
    }
    if (metrics_.num_classes() > kMostClasses) return;
    for (Measure& mean : measures_of({})) {
      mean.title = "mean " + mean.title;
      findings.measures.push_back(mean);
    }
    add_classes(findings);
  }

 private:
  std::string name(int64_t index) const {
    return index < std::ssize(names_) ? names_[index] : join_text(index);
  }

  std::vector<Measure> measures_of(std::optional<int64_t> one) const {
    return {{"precision", "precision", metrics_.precision(one), true},
            {"recall", "recall", metrics_.recall(one), true},
            {"f1", "F1", metrics_.f1(one), true},
            {"roc_area", "ROC area", metrics_.roc_area(one)}};
  }

  void add_classes(Findings& findings) const {
    const int64_t classes = metrics_.num_classes();
    const std::vector<int64_t> cells = metrics_.confusion_matrix().to_vector<int64_t>();
    std::vector<int64_t> present;
    for (int64_t i = 0; i < classes; ++i) {
      int64_t labelled = 0;
      int64_t predicted = 0;
      for (int64_t j = 0; j < classes; ++j) {
        labelled += cells[i * classes + j];
        predicted += cells[j * classes + i];
      }
      if (labelled + predicted == 0) continue;
      present.push_back(i);
      findings.parts.push_back({name(i), labelled, measures_of(i)});
    }
    for (const int64_t labelled : present) {
      std::vector<int64_t>& row = findings.confusion.emplace_back();
      row.reserve(present.size());
      for (const int64_t predicted : present) row.push_back(cells[labelled * classes + predicted]);
    }
  }

  std::vector<std::string> names_;
  bool is_multi_label_;
  int64_t most_mistakes_;
  ClassificationMetrics metrics_;
};

class NumberJudge final : public Judge {
 public:
  /// With `has_gaps`, a label that is NaN is missing.
  NumberJudge(TableTarget target, bool has_gaps, int64_t rows, int64_t most_mistakes)
      : target_(std::move(target)),
        has_gaps_(has_gaps),
        rows_per_point_(rows / kMostPoints + 1),
        most_mistakes_(most_mistakes) {}

  void add(const Tensor& output, const Tensor& labels,
           const std::optional<Tensor>& steps) override {
    const Tensor predicted = internal::in_units_of(target_, output);
    const Tensor labelled = internal::in_units_of(target_, labels);
    const std::optional<Tensor> mask =
        has_gaps_ ? detail::apply(detail::BinaryOp::Equal, labels, labels) : steps;
    metrics_.add(predicted, labelled, mask);
    columns_ = output.rank() > 1 ? output.shape()[-1] : 1;

    const std::vector<double> predictions = predicted.to_vector<double>();
    const std::vector<double> truths = labelled.to_vector<double>();
    const std::vector<uint8_t> present = mask ? mask->to_vector<uint8_t>() : std::vector<uint8_t>();
    const size_t width = truths.size() / labels.shape()[0];
    for (size_t start = 0; start < truths.size(); start += width, ++next_row_) {
      std::optional<Miss> worst;
      for (size_t i = start; i < start + width; ++i) {
        if (mask && present[i / columns_] == 0) continue;
        const Miss miss = {
            std::abs(predictions[i] - truths[i]), next_row_, {truths[i], predictions[i]}};
        if (!std::isfinite(miss.size)) {
          throw InvalidArgument("row ", start / width, ": the prediction is ", predictions[i],
                                " and the label ", truths[i]);
        }
        if (!worst || miss.size > worst->size) worst = miss;
        const bool is_sampled =
            next_row_ % rows_per_point_ == 0 && i - start == next_row_ / rows_per_point_ % width;
        if (is_sampled) points_.push_back(miss.point);
      }
      if (worst && worst->size > 0) misses_.push_back(*worst);
    }
    std::ranges::stable_sort(misses_, std::greater(), &Miss::size);
    misses_.resize(std::min(std::ssize(misses_), most_mistakes_));
  }

  void conclude(const ExampleSource& data, Findings& findings) override {
    findings.task = Task::Regression;
    findings.examples = metrics_.count();
    findings.measures = measures_of({});
    for (int64_t i = 0; columns_ > 1 && columns_ <= kMostColumns && i < columns_; ++i) {
      findings.parts.push_back({join_text(i), metrics_.count(), measures_of(i)});
    }
    for (const Miss& miss : misses_) {
      findings.mistakes.push_back({data.id(miss.row), text::rounded(miss.point.label, 6),
                                   text::rounded(miss.point.prediction, 6)});
    }
    findings.points = std::move(points_);
  }

 private:
  /// The element of a row that is furthest off.
  struct Miss {
    double size = 0;
    int64_t row = 0;
    Findings::Point point;
  };

  std::vector<Measure> measures_of(std::optional<int64_t> column) const {
    return {{"root_mean_squared_error", "root mean squared error",
             std::sqrt(metrics_.mean_squared_error(column))},
            {"mean_absolute_error", "mean absolute error", metrics_.mean_absolute_error(column)},
            {"r_squared", "R squared", metrics_.r_squared(column)}};
  }

  TableTarget target_;
  bool has_gaps_;
  int64_t rows_per_point_;
  int64_t most_mistakes_;
  RegressionMetrics metrics_;
  int64_t columns_ = 1;
  int64_t next_row_ = 0;
  std::vector<Miss> misses_;
  std::vector<Findings::Point> points_;
};

}  // namespace

std::unique_ptr<Judge> judge_for(const ComputationGraph& graph, const NamedTensors::Entry& labels,
                                 bool has_classes, const DataSource& data, int64_t most_mistakes) {
  const TableTarget target = internal::target_of(graph, labels.name);
  const std::string loss = internal::notes_on(graph, labels.name).loss == "binary"
                               ? "binary"
                               : usual_loss(graph, data, labels, has_classes);
  if (!has_classes && loss != "cross-entropy") {
    return std::make_unique<NumberJudge>(target, may_lack_labels(graph), data.size(),
                                         most_mistakes);
  }
  const bool is_multi_label =
      loss == "binary" && labels.tensor.rank() == 2 && labels.tensor.shape()[1] > 1;
  return std::make_unique<ClassJudge>(
      is_multi_label ? std::vector<std::string>{"no", "yes"} : target.class_names,
      internal::final_squash(graph, labels.name), is_multi_label, most_mistakes);
}

}  // namespace weft::tasks
