#include "weft/graph/distributed/agreement.h"

#include <algorithm>

#include "weft/graph/distributed/digest.h"
#include "weft/graph/distributed/launcher.h"
#include "weft/graph/distributed/share_ports.h"
#include "weft/graph/training/update.h"

namespace weft::internal {
namespace {

constexpr int64_t kSampledRows = 256;

template <typename T>
std::string or_none(const std::optional<T>& value) {
  return value ? join_text(*value) : "none";
}

std::vector<std::string> model_lines(const ComputationGraph& graph) {
  std::vector<std::string> lines = structure_lines(graph);
  // An imported vertex has its settings in its ops.
  lines.push_back("ops with the checksum " +
                  Digest().add(to_string(lower(graph.data(), {.training = true}))).text());
  return lines;
}

std::vector<std::string> option_lines(const Goal& goal, uint64_t seed) {
  const TrainerOptions& options = goal.options;
  std::vector<std::string> lines = {
      join_text("the seed ", seed),
      join_text(options.updater.type(), " at the rate ", options.updater.learning_rate()),
      join_text("accumulate = ", options.accumulate), "truncate = " + or_none(options.truncate),
      join_text("the objective '", goal.name, "' at every ", goal.every, " batches")};
  for (const WeightedLoss& term : options.losses)
    lines.push_back(join_text("a loss of weight ", term.weight, " on '", term.output, '\''));
  // Updaters keep their settings to themselves, but the ops that they emit show them.
  const GraphData& graph = goal.graph.data();
  const Function update = make_update_function(graph, options, StepKind::Update,
                                               summed_parts(graph, separate_losses(options)));
  lines.push_back("an updater, groups, penalties and clipping with the checksum " +
                  Digest().add(to_string(update)).text());
  return lines;
}

void broadcast(Stepper::Tensors tensors) {
  constexpr size_t kMostAtOnce = 1 << 28;
  for (auto& [name, tensor] : tensors) {
    const std::span<float> values = tensor.mutable_values<float>();
    for (size_t begin = 0; begin < values.size(); begin += kMostAtOnce) {
      world().transport().start_broadcast(
          values.subspan(begin, std::min(kMostAtOnce, values.size() - begin)));
      world().finish();
    }
  }
}

/// Of `count` examples, spread evenly.
std::string checksum(const DataSource& data, int64_t count, int64_t batch_size) {
  const auto spread = [&](int64_t index) {
    return data.size() / count * index + data.size() % count * index / count;
  };
  Digest digest;
  for (int64_t first = 0; first < count; first += batch_size) {
    std::vector<int64_t> rows(std::min(batch_size, count - first));
    for (int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = spread(first + i);
    const Batch batch = read_rows(data, rows, Random(0));
    digest.add(batch.inputs).add(batch.labels);
  }
  return digest.text();
}

}  // namespace

void align_trainers(TrainerCore& core) {
  Ranks& ranks = world();
  if (ranks.size() == 1) return;
  const auto doubt =
      static_cast<Doubt>(ranks.maximum("a call of a trainer", static_cast<int64_t>(core.doubt)));
  if (doubt == Doubt::Everything) {
    ranks.require_same("the model", model_lines(core.graph));
    std::vector<std::string> lines;
    for (const Stepper& stepper : core.steppers)
      std::ranges::copy(option_lines(stepper.goal(), core.history.seed), std::back_inserter(lines));
    ranks.require_same("the trainer's options", lines);
    ranks.require_same("the checkpoint to resume",
                       {join_text(core.history.updates, " updates behind it"),
                        "a history with the checksum " +
                            Digest().add(to_string(detail::write_fields(core.history))).text()});
    broadcast(core.update_states());
  }
  if (doubt != Doubt::None) broadcast(core.weights);
  core.doubt = Doubt::None;
}

void require_same_data(std::string_view subject, const DataSource& data, int64_t batch_size) {
  Ranks& ranks = world();
  if (ranks.size() == 1) return;
  ranks.require_same(subject,
                     {join_text(data.size(), " examples"), join_text("batches of ", batch_size)});
  const bool reads_all = ranks.maximum(subject, data.is_in_memory() ? 0 : 1) == 0;
  const int64_t count = reads_all ? data.size() : std::min(data.size(), kSampledRows);
  // No more rows at once than a rank will train on.
  const int64_t share = (batch_size - 1) / ranks.size() + 1;
  const std::string found = checksum(data, count, share);
  const std::vector<std::string> all = ranks.gather(subject, found);
  if (std::ranges::count(all, found) == ranks.size()) return;
  // A source that draws random numbers of its own never gives the same twice.
  if (ranks.maximum(subject, checksum(data, count, share) != found ? 1 : 0) == 0)
    ranks.require_same(subject, {"examples with the checksum " + found});
}

void require_same_fit(const DataSource& data, const FitOptions& options) {
  if (world().size() == 1) return;
  const std::optional<EarlyStopping>& stopping = options.early_stopping;
  world().require_same(
      "the options of `fit`",
      {join_text(options.epochs, " epochs"), join_text("shuffle = ", options.shuffle),
       options.validation != nullptr ? "validation" : "no validation",
       stopping ? join_text("early stopping {", stopping->patience, ", ", stopping->min_improvement,
                            ", ", stopping->restore_best, stopping->watch.empty() ? "" : ", ",
                            stopping->watch, '}')
                : "no early stopping"});
  require_same_data("the training data", data, options.batch_size);
  if (options.validation != nullptr)
    require_same_data("the validation data", *options.validation, options.batch_size);
}

void require_same_batch(const Batch& batch) {
  std::vector<std::string> lines = {join_text(batch.size(), " rows")};
  NamedTensors first_row;
  for (const auto& [name, tensor] : batch.inputs) first_row.set(name, tensor.rows(0, 1));
  lines.push_back("a batch with the checksum " + Digest().add(first_row).add(batch.labels).text());
  world().require_same("the whole batch, which each must be given", lines);
}

void require_joined() {
  if (world().is_connected()) return;
  static const std::optional<Launch> launch = find_launch();
  if (!launch || launch->size == 1) return;
  throw Unsupported(describe(*launch), ", and each would train alone; call `join_cluster()` at ",
                    "the start of the program, or set ", kMpiSwitch, "=off if that is meant");
}

}  // namespace weft::internal
