#include "weft/graph/training/internal/trainer_core.h"

#include <numeric>

#include "weft/graph/internal/settings.h"

namespace weft::internal {

TrainerCore::TrainerCore(const ComputationGraph& graph, TrainerOptions options)
    : stepper(graph, std::move(options)), history{.seed = stepper.options().seed} {
  // A vertex that cannot be run in pieces says so now.
  if (stepper.options().truncate) lower(graph.data(), {.training = true, .piece = Piece::First});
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

LossMean TrainerCore::train(const Batch& batch, std::span<const int64_t> row_numbers, bool flush) {
  std::vector<StepData> pieces = {stepper.conform(batch)};
  if (options().truncate)
    pieces = cut_into_pieces(pieces[0], stepper.graph(), options().losses, *options().truncate);

  LossMean loss;
  NamedTensors carried;
  for (StepData& piece : pieces) {
    const bool updates =
        history.accumulated + 1 >= options().accumulate || (flush && &piece == &pieces.back());
    StepSettings next = settings(row_numbers);
    next.rate_factor = rate_factor();
    piece.carried = std::move(carried);
    const auto run = [&] {
      return stepper.run(updates ? StepKind::Update : StepKind::Accumulate, piece, next);
    };
    const auto place = [&] {
      return join_text("after training on ", &piece - pieces.data(), " pieces of the batch");
    };
    StepResults results = piece.piece == Piece::Later ? with_context(place, run) : run();
    carried = std::move(results.carried);
    loss.add(results.loss);
    ++history.batches;
    history.updates += updates ? 1 : 0;
    history.accumulated = updates ? 0 : history.accumulated + 1;
  }
  return loss;
}

double TrainerCore::evaluate(const DataSource& data, int64_t batch_size) {
  require_at_least("batch_size", batch_size, 1);
  if (data.size() <= 0) throw InvalidArgument("there are no examples to evaluate on");
  LossMean loss;
  for (int64_t first = 0; first < data.size(); first += batch_size) {
    std::vector<int64_t> rows(std::min(batch_size, data.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    const StepData batch = stepper.conform(read_rows(data, rows, random("evaluation").fork(first)));
    const StepResults results = stepper.run(StepKind::Evaluate, batch, settings(rows));
    loss.add(results.loss);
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
}

Batch read_rows(const DataSource& data, std::span<const int64_t> rows, const Random& random) {
  Batch batch = data.read(rows, random);
  if (batch.size() != std::ssize(rows)) {
    throw InvalidArgument("the data source gave ", batch.size(), " rows when asked for ",
                          rows.size());
  }
  return batch;
}

}  // namespace weft::internal
