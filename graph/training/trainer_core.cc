#include "weft/graph/training/trainer_core.h"

#include <numeric>

#include "weft/core/text/wording.h"
#include "weft/graph/distributed/agreement.h"
#include "weft/graph/names.h"
#include "weft/graph/settings.h"

namespace weft::internal {

TrainerCore::TrainerCore(ComputationGraph graph, TrainerOptions options)
    : stepper(std::move(graph), std::move(options)), history{.seed = stepper.options().seed} {
  // A vertex that cannot be run in pieces says so now.
  if (stepper.options().truncate)
    lower(stepper.graph().data(), {.training = true, .piece = Piece::First});
}

double TrainerCore::rate_factor() const {
  if (!options().schedule) return 1;
  return with_context([] { return "the schedule"; },
                      [&] {
                        const double factor =
                            options().schedule({history.updates, history.epochs(), fit_step,
                                                fit_steps, history.watched_losses});
                        require_at_least("its result", factor, 0);
                        return factor;
                      });
}

StepSettings TrainerCore::settings(std::span<const int64_t> row_numbers) const {
  return {.update_number = history.updates + 1.0,
          .random_key = random("steps").fork(history.batches).key(),
          .row_numbers = row_numbers};
}

LossMean TrainerCore::train(const Batch& batch, const Share& share, bool flush) {
  require_joined();
  align_trainers(*this);
  if (world().size() > 1 && stepper.graph().data().waits_for_data)
    throw Unsupported("a graph whose sizes or branches depend on its data trains on one rank only");
  if (world().size() > 1 && !replica) replica = std::make_unique<Replica>(stepper, world());
  std::vector<StepData> pieces;
  if (!share.is_empty()) pieces = {stepper.conform(batch)};
  if (options().truncate && !share.is_empty())
    pieces = cut_into_pieces(pieces[0], stepper.graph(), options().losses, *options().truncate);
  // Another rank's sequences may be longer.
  const int64_t count = options().truncate ? world().maximum("a batch", std::ssize(pieces)) : 1;

  LossMean loss;
  loss.reserve(options().losses.size());
  NamedTensors carried;
  for (int64_t index = 0; index < count; ++index) {
    const bool updates =
        history.accumulated + 1 >= options().accumulate || (flush && index + 1 == count);
    const StepKind kind = updates ? StepKind::Update : StepKind::Accumulate;
    StepSettings next = settings(share.rows);
    next.rate_factor = rate_factor();
    StepData* const piece = index < std::ssize(pieces) ? &pieces[index] : nullptr;
    if (piece != nullptr) piece->carried = std::move(carried);
    const auto run = [&] {
      return replica ? replica->run(kind, piece, share, next)
                     : stepper.run(kind, pieces[index], next);
    };
    const auto place = [&] {
      return join_text("after training on ", index, " pieces of the batch");
    };
    StepResults results = index > 0 ? with_context(place, run) : run();
    carried = std::move(results.carried);
    loss.add(results.loss);
    ++history.batches;
    history.updates += updates ? 1 : 0;
    history.accumulated = updates ? 0 : history.accumulated + 1;
  }
  return loss;
}

LossMean TrainerCore::step(const Batch& batch) {
  if (world().size() == 1) return train(batch, {}, false);
  std::vector<int64_t> rows(batch.size());
  if (rows.empty()) throw InvalidArgument("the batch is empty");
  require_same_batch(batch);
  std::iota(rows.begin(), rows.end(), 0);
  const Share share = world().share_of(rows);
  const auto cut = [&](const NamedTensors& tensors) {
    NamedTensors parts;
    for (const auto& [name, tensor] : tensors)
      parts.set(name, tensor.rows(share.first, share.first + std::ssize(share.rows)));
    return parts;
  };
  return train({cut(batch.inputs), cut(batch.labels)}, share, false);
}

double TrainerCore::evaluate(const DataSource& data, int64_t batch_size) {
  align_trainers(*this);
  LossMean loss;
  for (int64_t first = 0; first < data.size(); first += batch_size) {
    std::vector<int64_t> rows(std::min(batch_size, data.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    const Share share = world().share_of(rows);
    LossMean own;
    if (!share.is_empty()) {
      const StepData batch =
          stepper.conform(read_share(data, share, random("evaluation").fork(first)));
      own = stepper.run(StepKind::Evaluate, batch, settings(share.rows)).loss;
    }
    loss.add(sum_over_ranks(world(), own, options().losses.size()));
  }
  return loss.mean();
}

NamedTensors TrainerCore::copy_weights() {
  NamedTensors copies;
  for (const auto& [name, tensor] : stepper.weights()) copies.set(name, tensor.clone());
  return copies;
}

void TrainerCore::set_weights(const NamedTensors& values) {
  for (const auto& [name, value] : values) check_weight(stepper.graph().data(), name, value);
  for (const auto& [name, value] : values) stepper.weights().at(name).copy_from(value);
  if (!values.empty()) doubt = std::max(doubt, Doubt::Weights);
}

Batch read_rows(const DataSource& data, std::span<const int64_t> rows, const Random& random) {
  Batch batch = data.read(rows, random);
  if (batch.size() != std::ssize(rows)) {
    throw InvalidArgument("the data source gave ", batch.size(), " rows when asked for ",
                          rows.size());
  }
  return batch;
}

Batch read_share(const DataSource& data, const Share& share, const Random& random) {
  if (share.is_empty()) return {};
  return read_rows(data, share.rows,
                   share.first == 0 ? random : random.fork("share").fork(share.first));
}

std::vector<std::string> structure_lines(const ComputationGraph& graph) {
  std::vector<std::string> lines;
  for (const NamedType& input : graph.inputs())
    lines.push_back(join_text("input '", input.name, "' ", input.type));
  for (const GraphNode& node : graph.nodes()) {
    lines.push_back(join_text(
        describe(node), " {", node.vertex.attributes(), "} on ", text::quoted_list(node.inputs),
        node.frozen ? ", frozen" : "", node.statistics_held ? ", with statistics held" : "",
        node.exceptions.empty() ? "" : ", except " + text::quoted_list(node.exceptions)));
  }
  for (const auto& [name, weight] : graph.data().weights)
    lines.push_back(join_text("weight '", name, "' ", weight.type(),
                              weight.is_quantized() ? ", quantised" : ""));
  lines.push_back("the outputs " + text::quoted_list(names_of(graph.outputs())));
  return lines;
}

}  // namespace weft::internal
