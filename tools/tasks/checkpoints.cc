#include "weft/tools/tasks/checkpoints.h"

#include "weft/graph/training/history.h"
#include "weft/serialization/model_file.h"

namespace weft::tasks {
namespace {

constexpr const char* kSelectionKey = "weft.training_selection";

}  // namespace

void write_checkpoint(const Trainer& trainer, const std::string& selection,
                      const std::filesystem::path& path) {
  TrainingState state = trainer.state();
  Metadata metadata = state.graph.metadata();
  metadata.properties[kSelectionKey] = selection;
  state.graph.set_metadata(std::move(metadata));
  save_checkpoint(state, path);
}

LossCurves resume_from(Trainer& trainer, const std::string& selection,
                       const std::filesystem::path& path) {
  const TrainingState state = load_checkpoint(path);
  const auto& properties = state.graph.metadata().properties;
  if (const auto found = properties.find(kSelectionKey);
      found != properties.end() && found->second != selection) {
    throw InvalidArgument(path, ": that run had ", found->second, ", but this one has ", selection);
  }
  with_context([&] { return path.string(); }, [&] { trainer.restore(state); });

  LossCurves losses;
  const auto history = detail::read_fields<internal::History>(state.values);
  for (int64_t i = 0; i < history.epochs(); ++i) {
    losses.training.push_back({i + 1.0, history.training_losses[i]});
    if (history.watched_losses != history.training_losses) {
      losses.validation.push_back({i + 1.0, history.watched_losses[i]});
    }
  }
  return losses;
}

Listener loss_recorder(LossCurves& losses, int64_t epochs, int64_t batches) {
  constexpr double kMostPerCurve = 400;
  const double per_point = static_cast<double>(epochs) * batches / kMostPerCurve;
  const auto on_step = [=, &losses, sum = 0.0, count = 0](Trainer&,
                                                          const StepReport& step) mutable {
    sum += step.loss;
    if (++count < per_point) return;
    losses.batches.push_back({static_cast<double>(step.step) / batches, sum / count});
    sum = count = 0;
  };
  const auto on_epoch = [&losses](Trainer&, const EpochReport& report) {
    const auto epoch = static_cast<double>(report.epoch);
    losses.training.push_back({epoch, report.loss});
    if (report.validation_loss) losses.validation.push_back({epoch, *report.validation_loss});
  };
  return {on_step, on_epoch};
}

}  // namespace weft::tasks
