#include "tools/cli/training/session.h"

#include <atomic>

#include "tools/cli/signals.h"
#include "weft/graph/distributed/ranks.h"
#include "weft/graph/training/history.h"
#include "weft/serialization/model_file.h"

namespace weft::cli {
namespace {

const std::string kSelectionKey = "weft.training_selection";

std::atomic<Trainer*> running_trainer = nullptr;
std::atomic<int> caught_signal = 0;

/// It stays in place, since `timeout` and some terminals send their signal twice.
void stop_training(int signal) {
  caught_signal = signal;
  running_trainer.load()->cancel();
}

}  // namespace

Session::Session(Trainer& trainer, SessionOptions options)
    : trainer_(trainer), options_(std::move(options)) {
  if (options_.resume.empty()) return;
  const TrainingState state = load_checkpoint(options_.resume);
  const auto& properties = state.graph.metadata().properties;
  if (const auto found = properties.find(kSelectionKey);
      found != properties.end() && found->second != options_.selection) {
    throw InvalidArgument(options_.resume, ": that run had ", found->second, ", but this one has ",
                          options_.selection);
  }
  with_context([&] { return options_.resume; }, [&] { trainer_.restore(state); });

  const auto history = detail::read_fields<internal::History>(state.values);
  for (int64_t i = 0; i < history.epochs(); ++i) {
    losses_.training.push_back({i + 1.0, history.training_losses[i]});
    if (history.watched_losses != history.training_losses) {
      losses_.validation.push_back({i + 1.0, history.watched_losses[i]});
    }
  }
}

Listener Session::recorder(int64_t epochs, int64_t batches) {
  constexpr double kMostPoints = 400;
  const double per_point = static_cast<double>(epochs) * batches / kMostPoints;
  const auto on_step = [=, this, sum = 0.0, count = 0](Trainer&, const StepReport& step) mutable {
    sum += step.loss;
    if (++count < per_point) return;
    losses_.batches.push_back({static_cast<double>(step.step) / batches, sum / count});
    sum = count = 0;
  };
  const auto on_epoch = [this](Trainer&, const EpochReport& report) {
    const auto epoch = static_cast<double>(report.epoch);
    losses_.training.push_back({epoch, report.loss});
    if (report.validation_loss) losses_.validation.push_back({epoch, *report.validation_loss});
    if (!options_.checkpoint.empty()) save_checkpoint(options_.checkpoint);
  };
  return {on_step, on_epoch};
}

FitResult Session::fit(const DataSource& data, FitOptions options) {
  options.listeners.push_back(recorder(options.epochs, (data.size() - 1) / options.batch_size + 1));
  running_trainer = &trainer_;
  const SignalScope signals({SIGINT, SIGTERM, SIGUSR1}, stop_training);
  FitResult result = trainer_.fit(data, options);
  if (result.end == FitResult::End::Cancelled) {
    save_checkpoint(options_.rescue);
    note(join_text("interrupted; to go on, repeat the command with --resume ", options_.rescue));
    // The launcher kills every rank when one ends, and the signal may have reached only some.
    end_by(static_cast<int>(internal::world().maximum("the interruption", caught_signal)));
  }
  return result;
}

void Session::save_checkpoint(const std::string& path) const {
  TrainingState state = trainer_.state();
  Metadata metadata = state.graph.metadata();
  metadata.properties[kSelectionKey] = options_.selection;
  state.graph.set_metadata(std::move(metadata));
  weft::save_checkpoint(state, path);
}

}  // namespace weft::cli
