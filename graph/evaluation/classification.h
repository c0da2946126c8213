// Measures of a classifier, gathered batch by batch.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/graph/evaluation/evaluation_options.h"
#include "weft/graph/evaluation/rankings.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/training/data.h"

namespace weft {

struct ClassificationOptions {
  /// For the report.
  std::vector<std::string> class_names;
  /// Where an example has a single score, class 1 is predicted above this. 0.5 suits probabilities.
  double threshold = 0;
  /// A class number that marks examples to leave out.
  std::optional<int64_t> ignored_label;
  /// Whether several scores are probabilities or logits. By default they are probabilities if all
  /// the rows of the first call to `add` could be.
  std::optional<bool> are_probabilities;
};

/// A measure with nothing to count, such as the precision of a class that was never predicted, is
/// 0. Without a class, a measure is the plain mean over the classes that were labelled or
/// predicted. A class that does not exist throws OutOfRange. It keeps a few numbers for each
/// example and each class, however many scores there are.
class ClassificationMetrics {
 public:
  explicit ClassificationMetrics(ClassificationOptions options = {});

  /// `scores` are logits or probabilities, with classes on the last axis or, for images, on axis 1.
  /// One score per example stands for class 1 of two: a logit, unless `threshold` says otherwise.
  /// `labels` are class numbers or one-hot rows. Examples where `mask` is zero are left out.
  /// Throws, and adds nothing, for a label out of range or a score that is NaN.
  void add(const Tensor& scores, const Tensor& labels, const std::optional<Tensor>& mask = {});

  /// The examples that were not left out.
  int64_t count() const { return std::ssize(examples_); }
  int64_t num_classes() const { return classes_; }
  double accuracy() const { return top_k_accuracy(1); }
  /// Of equal scores, the lower class comes first.
  double top_k_accuracy(int64_t k) const;
  double precision(std::optional<int64_t> of_class = {}) const;
  double recall(std::optional<int64_t> of_class = {}) const;
  double f1(std::optional<int64_t> of_class = {}) const;
  /// i64 [labelled class, predicted class].
  Tensor confusion_matrix() const;

  // One class against the rest, ranked by its probability. They are NaN for a class that no
  // example, or every example, has; the mean leaves such classes out. Past two million scores,
  // nearly equal probabilities count as ties.

  /// The area under the ROC curve.
  double roc_area(std::optional<int64_t> of_class = {}) const;
  /// The area under the precision-recall curve, as average precision.
  double precision_recall_area(std::optional<int64_t> of_class = {}) const;

  struct Mistake {
    /// The position on the first axis, counted over all that was added.
    int64_t row = 0;
    int64_t labelled = 0;
    int64_t predicted = 0;
  };
  /// The wrong predictions, starting with the one that found its label least likely.
  std::vector<Mistake> worst_mistakes(int64_t most) const;

  /// A table of the measures of each class.
  std::string report() const;

 private:
  struct Tally;
  using Areas = internal::Rankings::Areas;
  struct Example {
    int64_t row = 0;
    int64_t label = 0;
    int64_t predicted = 0;
    /// How many classes come before its label.
    int64_t ahead = 0;
    /// Of its label.
    double log_probability = 0;
  };

  void add_example(int64_t row, int64_t label, std::span<const float> scores);
  std::vector<Tally> tally() const;
  double tallied(std::optional<int64_t> of_class, double (*measure)(const Tally&)) const;
  double area(std::optional<int64_t> of_class, double Areas::* measure) const;
  void check_class(int64_t number) const;

  ClassificationOptions options_;
  int64_t classes_ = 0;
  int64_t rows_ = 0;
  std::vector<Example> examples_;
  internal::Rankings rankings_;
};

/// Runs `model` over `data`, and measures the output that the labels are named for, or its only
/// one.
ClassificationMetrics evaluate_classification(const Model& model, const DataSource& data,
                                              const EvaluationOptions& options = {});

}  // namespace weft
