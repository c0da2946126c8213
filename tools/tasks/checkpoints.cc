#include "weft/tools/tasks/checkpoints.h"

#include <algorithm>

#include "weft/core/text/wording.h"
#include "weft/graph/distributed/digest.h"
#include "weft/graph/training/history.h"
#include "weft/serialization/model_file.h"

namespace weft::tasks {
namespace {

/// The first fact has a key of its own, and is the only one in checkpoints of format version 1.
std::string property_of(const RunIdentity& run, const Fact& fact) {
  return &fact == run.data() ? "weft.training_selection" : "weft.training." + fact.name;
}

void require_same_run(const Metadata& stored, const Metadata& own, const RunIdentity& run) {
  if (stored.class_names != own.class_names) {
    throw InvalidArgument("that run had the classes ", text::quoted_list(stored.class_names),
                          ", but this one has ", text::quoted_list(own.class_names));
  }
  if (stored.image != own.image)
    throw InvalidArgument("that run prepared its pictures in another way");
  for (const Fact& fact : run) {
    const auto found = stored.properties.find(property_of(run, fact));
    if (found == stored.properties.end() || found->second == fact.value) continue;
    const std::string name = &fact == run.data() ? "" : "the " + fact.name + ' ';
    throw InvalidArgument("that run had ", name, found->second, ", but this one has ", fact.value);
  }
  if (stored.table != own.table)
    throw InvalidArgument("that run had other columns, or scaled them in another way");
}

}  // namespace

std::string data_checksum(const DataSource& data, DataKind kind) {
  constexpr int64_t kSampledPictures = 256;
  constexpr int64_t kRowsAtOnce = 32;
  const int64_t count =
      kind == DataKind::Pictures ? std::min(data.size(), kSampledPictures) : data.size();
  internal::Digest digest;
  for (int64_t first = 0; first < count; first += kRowsAtOnce) {
    std::vector<int64_t> rows(std::min(kRowsAtOnce, count - first));
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      rows[i] = count == data.size() ? first + i : (first + i) * data.size() / count;
    }
    const Batch batch = data.read(rows, Random(0));
    digest.add(batch.inputs).add(batch.labels);
  }
  return digest.text();
}

void write_checkpoint(const Trainer& trainer, const RunIdentity& run,
                      const std::filesystem::path& path) {
  TrainingState state = trainer.borrowed_state();
  Metadata metadata = state.graph.metadata();
  for (const Fact& fact : run) metadata.properties[property_of(run, fact)] = fact.value;
  state.graph.set_metadata(std::move(metadata));
  save_checkpoint(state, path);
}

LossCurves resume_from(Trainer& trainer, const RunIdentity& run,
                       const std::filesystem::path& path) {
  const TrainingState state = load_checkpoint(path);
  with_context([&] { return path.string(); },
               [&] {
                 require_same_run(state.graph.metadata(), trainer.graph().metadata(), run);
                 trainer.restore(state);
               });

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
