#include "weft/graph/distributed/replica.h"

#include <algorithm>
#include <set>

#include "weft/core/system/thread_scope.h"
#include "weft/graph/distributed/share_ports.h"
#include "weft/graph/training/update.h"

namespace weft::internal {
namespace {

constexpr std::string_view kStep = "a training step";

}  // namespace

Replica::Replica(Stepper& stepper, Ranks& ranks)
    : stepper_(stepper),
      ranks_(ranks),
      parts_(summed_parts(stepper.graph().data(), separate_losses(stepper.options()))),
      buckets_(parts_, ranks) {}

StepResults Replica::run(StepKind kind, const StepData* data, const Share& share,
                         const StepSettings& settings) {
  const ThreadScope threads(stepper_.options().threads);
  // As a float, since the last bit of a cosine may differ between machines.
  ranks_.require_same("the schedule",
                      {join_text("the factor ", static_cast<float>(settings.rate_factor))});
  const Stepper::Tensors weights = weigh(data, share, settings);
  const std::shared_ptr<const Plan> plan =
      data != nullptr ? stepper_.plan(StepKind::Share, *data) : std::make_shared<const Plan>();
  const Plan& update = update_plan(kind, *plan);

  StepResults results =
      sum_gradients(*plan, data != nullptr ? *data : StepData{}, settings, weights);
  results.loss = sum_over_ranks(ranks_, results.loss, stepper_.options().losses.size());
  try {
    stepper_.execute(update, {}, settings, {.inputs = &buckets_.sums()});
  } catch (const GuardFailure& failure) {
    // Every rank has the same sums, so all are here.
    const std::vector<std::string> causes =
        ranks_.gather(kStep, data != nullptr ? stepper_.diagnose(*data, settings) : "");
    const auto cause = std::ranges::find_if_not(causes, &std::string::empty);
    throw_not_finite(failure, cause == causes.end()
                                  ? ""
                                  : join_text(*cause, " on rank ", cause - causes.begin()));
  }
  return results;
}

Stepper::Tensors Replica::weigh(const StepData* data, const Share& share,
                                const StepSettings& settings) {
  const double own_rows = data != nullptr ? static_cast<double>(share.rows.size()) : 0;
  // The terms of each loss, and then the rows.
  std::vector<double> counts(stepper_.options().losses.size());
  if (data != nullptr) {
    counts = stepper_.execute(*stepper_.plan(StepKind::Count, *data), *data, settings).loss.counts;
  }
  counts.push_back(own_rows);
  const std::vector<double> totals = ranks_.sum(kStep, counts);
  Stepper::Tensors weights;
  for (size_t i = 0; i < counts.size(); ++i) {
    // A loss without terms has been divided by 1.
    const double part = (counts[i] > 0 ? counts[i] : 1) / (totals[i] > 0 ? totals[i] : 1);
    weights.emplace(i + 1 < counts.size() ? term_share_setting(i) : kRowShareSetting,
                    Tensor::scalar(static_cast<float>(part)));
  }
  return weights;
}

StepResults Replica::sum_gradients(const Plan& plan, const StepData& data,
                                   const StepSettings& settings, const Stepper::Tensors& weights) {
  const StepPorts ports = {&weights, &buckets_.own(),
                           [&](size_t step) { buckets_.after_step(step); }};
  buckets_.begin(plan);
  ranks_.meet(kStep);
  StepResults results;
  try {
    results = stepper_.execute(plan, data, settings, ports);
  } catch (...) {
    buckets_.finish();  // The others wait for it, and learn of the failure afterwards.
    throw;
  }
  buckets_.finish();
  return results;
}

const Plan& Replica::update_plan(StepKind kind, const Plan& plan) {
  std::set<std::string_view> outputs;
  for (const Plan::External& output : plan.outputs) {
    if (output.role == Role::Gradient) outputs.insert(output.name);
  }
  // A letter for each part: 1 if it is given.
  std::string given;
  for (const NamedType& part : parts_) given += outputs.contains(part.name) ? '1' : '0';
  for (const std::string& others : ranks_.gather(kStep, given))
    std::ranges::transform(given, others, given.begin(), std::ranges::max);

  const auto known = update_plans_.find({kind, given});
  if (known != update_plans_.end()) return known->second;
  std::vector<NamedType> parts;
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (given[i] == '1') parts.push_back(parts_[i]);
  }
  Function function =
      make_update_function(stepper_.graph().data(), stepper_.options(), kind, parts);
  return update_plans_.emplace(std::pair(kind, given), stepper_.compile(std::move(function)))
      .first->second;
}

LossMean sum_over_ranks(Ranks& ranks, LossMean loss, size_t num_losses) {
  if (ranks.size() == 1) return loss;
  loss.sums.resize(num_losses);
  loss.counts.resize(num_losses);
  std::vector<double> both = loss.sums;
  both.insert(both.end(), loss.counts.begin(), loss.counts.end());
  both = ranks.sum("the loss of a batch", both);
  const auto middle = both.begin() + std::ssize(loss.sums);
  return {{both.begin(), middle}, {middle, both.end()}};
}

}  // namespace weft::internal
