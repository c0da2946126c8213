// The loop over epochs and batches. Whenever a listener runs, the trainer's history says exactly
// where the loop is, so a state taken then resumes it.
#include <chrono>
#include <cmath>

#include "weft/core/system/log.h"
#include "weft/core/system/thread_scope.h"
#include "weft/graph/distributed/agreement.h"
#include "weft/graph/settings.h"
#include "weft/graph/training/epoch_reader.h"
#include "weft/graph/training/fit_progress.h"
#include "weft/graph/training/measure_book.h"
#include "weft/graph/training/trainer_core.h"

namespace weft::internal {
namespace {

void check_options(const DataSource& data, const FitOptions& options) {
  require_at_least("epochs", options.epochs, 0);
  require_at_least("batch_size", options.batch_size, 1);
  if (data.size() <= 0) throw InvalidArgument("there are no examples to train on");
  if (options.validation != nullptr && options.validation->size() <= 0) {
    throw InvalidArgument("there are no examples to validate on");
  }
  if (options.early_stopping) {
    require_at_least("patience", options.early_stopping->patience, 1);
    require_at_least("min_improvement", options.early_stopping->min_improvement, 0);
  }
}

/// The run that was cut short, if this call can go on with it, else a new one.
OpenRun& open_run(TrainerCore& core, int64_t data_size, const FitOptions& options) {
  const int64_t batch_size = options.batch_size;
  std::optional<OpenRun>& run = core.history.run;
  if (run) {
    const bool is_within_epoch = run->next_batch > 0;
    const bool differs =
        run->data_size != data_size || (is_within_epoch && run->batch_size != batch_size);
    if (differs && is_within_epoch && core.is_restored) {
      throw InvalidArgument("the restored run stopped within an epoch of ", run->data_size,
                            " examples in batches of ", run->batch_size, ", and cannot go on with ",
                            data_size, " in batches of ", batch_size);
    }
    const int64_t done = core.history.epochs() - run->first_epoch;
    if (differs || done + (is_within_epoch ? 1 : 0) > options.epochs) {
      run.reset();
    } else if (done == options.epochs) {
      log_message(LogLevel::Warning, "the run being resumed has already had its ", done, " epochs");
    }
  }
  if (!run) {
    run.emplace().first_epoch = core.history.epochs();
    core.best_weights = {};
  }
  core.is_restored = false;
  run->data_size = data_size;
  run->batch_size = batch_size;
  return *run;
}

class Fit {
 public:
  Fit(Trainer& trainer, TrainerCore& core, const DataSource& data, const FitOptions& options)
      : trainer_(trainer),
        core_(core),
        data_(data),
        options_(options),
        book_(core, options),
        run_(open_run(core, data.size(), options)),
        batches_(divide_up(data.size(), options.batch_size)),
        progress_line_(options.progress && world().rank() == 0, position()) {
    tell_schedule();
  }
  ~Fit() { core_.fit_step = core_.fit_steps = 0; }
  Fit(const Fit&) = delete;
  Fit& operator=(const Fit&) = delete;

  FitResult run() {
    using enum FitResult::End;
    FitResult result;
    while (position().epoch < options_.epochs && !is_out_of_patience()) {
      const auto start = std::chrono::steady_clock::now();
      if (!train_epoch()) return {Cancelled, std::move(result.epochs)};
      result.epochs.push_back(finish_epoch(start));
    }
    result.end = position().epoch < options_.epochs ? StoppedEarly : Finished;
    core_.set_weights(std::exchange(core_.best_weights, {}));
    core_.history.run.reset();
    core_.cancelled = false;
    return result;
  }

 private:
  FitPosition position() const {
    return {core_.history.epochs() - run_.first_epoch, run_.next_batch, options_.epochs, batches_};
  }

  bool is_out_of_patience() const {
    return options_.early_stopping && run_.epochs_since_best >= options_.early_stopping->patience;
  }

  void tell_schedule() {
    const int64_t group = core_.options().accumulate;
    const int64_t per_epoch = divide_up(batches_, group);
    core_.fit_step = position().epoch * per_epoch + run_.next_batch / group;
    core_.fit_steps = options_.epochs * per_epoch;
  }

  /// False if it was cancelled.
  bool train_epoch() {
    EpochReader reader(data_, options_, core_.random("epochs").fork(core_.history.epochs()));
    while (run_.next_batch < batches_) {
      if (world().maximum("the start of a batch", core_.cancelled ? 1 : 0) != 0) {
        core_.cancelled = false;
        return false;
      }
      const Share share = reader.share(run_.next_batch);
      const double rate = trainer_.learning_rate();
      const LossMean loss =
          core_.train(reader.read(run_.next_batch), share, run_.next_batch + 1 == batches_);
      run_.loss.add(loss);
      ++run_.next_batch;
      tell_schedule();
      progress_line_.advance(position(), share.total, run_.loss.mean(), rate);
      if (options_.listeners.empty()) continue;
      const StepReport report{trainer_.num_steps(), core_.history.epochs(), loss.mean(), rate,
                              book_.of_training(loss)};
      for (const Listener& listener : options_.listeners) {
        if (listener.on_step) listener.on_step(trainer_, report);
      }
    }
    return true;
  }

  EpochReport finish_epoch(std::chrono::steady_clock::time_point start) {
    world().meet("the end of an epoch");  // A listener may have failed on one rank.
    History& history = core_.history;
    EpochReport report{.epoch = history.epochs() + 1, .loss = run_.loss.mean()};
    report.measures = book_.of_training(run_.loss);
    if (options_.validation != nullptr) {
      const Validation found =
          with_context([] { return "validation"; },
                       [&] { return core_.evaluate(*options_.validation, options_.batch_size); });
      report.validation_loss = found.loss.mean();
      book_.add(found, report.measures);
    }
    if (!std::isfinite(report.validation_loss.value_or(0)))
      throw NotFinite("the validation loss is NaN or infinite");
    for (const CustomMeasure& measure : options_.measures)
      report.measures[measure.name] = measure.compute(trainer_);
    const double watched = options_.early_stopping ? book_.watched(report.measures) : 0;
    report.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    history.training_losses.push_back(report.loss);
    history.watched_losses.push_back(report.validation_loss.value_or(report.loss));
    run_.next_batch = 0;
    run_.loss = {};
    if (options_.early_stopping) watch(*options_.early_stopping, watched);
    tell_schedule();

    progress_line_.finish_epoch(position(), report);
    for (const Listener& listener : options_.listeners) {
      if (listener.on_epoch) listener.on_epoch(trainer_, report);
    }
    return report;
  }

  void watch(const EarlyStopping& stopping, double loss) {
    ++run_.epochs_since_best;
    if (std::isnan(loss)) return;
    if (run_.best_loss && loss >= *run_.best_loss - stopping.min_improvement) return;
    run_.best_loss = loss;
    run_.epochs_since_best = 0;
    if (stopping.restore_best) core_.best_weights = core_.copy_weights();
  }

  Trainer& trainer_;
  TrainerCore& core_;
  const DataSource& data_;
  const FitOptions& options_;
  MeasureBook book_;
  OpenRun& run_;
  int64_t batches_;
  FitProgress progress_line_;
};

}  // namespace

FitResult fit(Trainer& trainer, TrainerCore& core, const DataSource& data,
              const FitOptions& options) {
  if (core.fit_steps > 0) throw InvalidArgument("`fit` cannot be called while it runs");
  check_options(data, options);
  if (const ComputationGraph& graph = core.graph;
      graph.num_parameters() > 0 && graph.num_trained_parameters() == 0) {
    throw InvalidArgument("every parameter is frozen, so there is nothing to train");
  }
  const ThreadScope threads(core.options().threads);
  require_joined();
  core.doubt = Doubt::Everything;
  align_trainers(core);
  require_same_fit(data, options);
  return Fit(trainer, core, data, options).run();
}

}  // namespace weft::internal
