#include "weft/graph/training/measure_book.h"

#include <algorithm>

#include "weft/core/text/wording.h"

namespace weft::internal {
namespace {

const std::string kLossMeasure = "loss";
const std::string kValidationLoss = "validation_loss";
const std::string kValidationAccuracy = "validation_accuracy";
const std::string kValidationError = "validation_mean_absolute_error";

}  // namespace

MeasureBook::MeasureBook(const TrainerCore& core, const FitOptions& options) : options_(options) {
  std::map<std::string, int> uses;
  for (const Stepper& stepper : core.steppers) {
    for (const WeightedLoss& term : stepper.options().losses) {
      const int use = ++uses[term.output];
      suffixes_.push_back(join_text('/', term.output, use > 1 ? join_text('/', use) : ""));
    }
  }
  if (suffixes_.size() == 1) suffixes_ = {""};

  const std::vector<double> ones(suffixes_.size(), 1);
  const LossMean all = {ones, ones};
  Measures possible = of_training(all);
  if (options.validation != nullptr) add({all, all, all}, possible);
  for (const CustomMeasure& measure : options.measures) {
    if (measure.name.empty() || !measure.compute || !possible.emplace(measure.name, 0).second)
      throw InvalidArgument("the measure '", measure.name,
                            "' needs a function, and a name of its own");
  }
  if (options.early_stopping) watched(possible);
}

void MeasureBook::add(const std::string& name, const LossMean& means, Measures& measures) const {
  for (size_t loss = 0; loss < std::min(means.counts.size(), suffixes_.size()); ++loss) {
    if (means.counts[loss] > 0) measures[name + suffixes_[loss]] = means.mean(loss);
  }
}

Measures MeasureBook::of_training(const LossMean& loss) const {
  Measures measures = {{kLossMeasure, loss.mean()}};
  add(kLossMeasure, loss, measures);
  return measures;
}

void MeasureBook::add(const Validation& validation, Measures& measures) const {
  measures[kValidationLoss] = validation.loss.mean();
  add(kValidationLoss, validation.loss, measures);
  add(kValidationAccuracy, validation.accuracy, measures);
  add(kValidationError, validation.error, measures);
}

double MeasureBook::watched(const Measures& measures) const {
  const std::string& usual = options_.validation != nullptr ? kValidationLoss : kLossMeasure;
  const std::string& watch = options_.early_stopping->watch;
  const auto found = measures.find(watch.empty() ? usual : watch);
  if (found == measures.end()) refuse_watch(measures);
  const auto custom = std::ranges::find(options_.measures, watch, &CustomMeasure::name);
  const bool rises = custom != options_.measures.end() ? custom->higher_is_better
                                                       : watch.starts_with(kValidationAccuracy);
  return rises ? -found->second : found->second;
}

void MeasureBook::refuse_watch(const Measures& measures) const {
  std::vector<std::string> names;
  for (const auto& [name, value] : measures) names.push_back(name);
  throw InvalidArgument("`.watch` is '", options_.early_stopping->watch, "', but the measures are ",
                        text::quoted_list(names));
}

}  // namespace weft::internal
