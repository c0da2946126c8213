#include "weft/graph/training/trainer_core.h"

#include <numeric>

#include "weft/core/system/cancellation.h"
#include "weft/core/text/wording.h"
#include "weft/graph/distributed/agreement.h"
#include "weft/graph/names.h"
#include "weft/graph/settings.h"

namespace weft::internal {

namespace {

/// Those that a trainer never changes, and so need no copy in f32: the quantised ones, and the base
/// that adapters are trained on.
std::set<std::string> fixed_weights(const GraphData& graph) {
  const std::vector<std::string> trained = trained_parameters(graph);
  const bool is_adapted = !graph.adapters.empty() && !graph.waits_for_data;
  std::set<std::string> fixed;
  for (const auto& [name, weight] : graph.weights) {
    if (weight.is_quantized() || (is_adapted && weight.is_parameter)) fixed.insert(name);
  }
  for (const std::string& name : trained) fixed.erase(name);
  return fixed;
}

/// It lets go of the first weights, so that the updater's state can have their memory.
ComputationGraph with_own_weights(ComputationGraph graph) {
  GraphData data = ComputationGraph(std::move(graph)).data();
  const std::set<std::string> fixed = fixed_weights(data);
  for (auto& [name, weight] : data.weights)
    weight.tensor = fixed.contains(name) ? weight.tensor.get() : weight.floats().clone();
  return ComputationGraph(std::move(data));
}

}  // namespace

TrainerCore::TrainerCore(ComputationGraph given, TrainerOptions options)
    : graph(with_own_weights(std::move(given))), history{.seed = options.seed} {
  const std::set<std::string> fixed = fixed_weights(graph.data());
  for (const auto& [name, weight] : graph.data().weights) {
    if (!fixed.contains(name)) weights.emplace(name, weight.tensor.get());
  }
  for (Goal& goal : settle_goals(graph, std::move(options)))
    first_losses.push_back(first_losses.back() +
                           steppers.emplace_back(std::move(goal)).options().losses.size());
  history.further_updates.resize(steppers.size() - 1);
  history.further_accumulated.resize(steppers.size() - 1);
}

size_t TrainerCore::find_goal(std::string_view name) const {
  if (name.empty() && steppers.size() == 1) return 0;
  std::vector<std::string> names;
  for (const Stepper& stepper : steppers) {
    if (stepper.goal().name == name) return names.size();
    names.push_back(stepper.goal().name);
  }
  if (names[0].empty())
    throw InvalidArgument("the trainer has no objectives, so none called '", name, "'");
  throw InvalidArgument("name one of the objectives ", text::quoted_list(names),
                        name.empty() ? "" : join_text(", not '", name, '\''));
}

double TrainerCore::rate_factor(size_t goal) {
  if (!options().schedule) return history.rate_scale(goal);
  return with_context([] { return "the schedule"; },
                      [&] {
                        const double factor =
                            options().schedule({history.updates_of(goal), history.epochs(),
                                                fit_step, fit_steps, history.watched_losses});
                        require_at_least("its result", factor, 0);
                        return factor * history.rate_scale(goal);
                      });
}

StepSettings TrainerCore::settings(size_t goal, std::span<const int64_t> row_numbers) {
  return {.update_number = history.updates_of(goal) + 1.0,
          .random_key = random_key(history.batches),
          .row_numbers = row_numbers};
}

LossMean TrainerCore::train(const Batch& batch, const Share& share, bool flush,
                            std::optional<size_t> goal) {
  CancelScope::check();
  require_joined();
  align_trainers(*this);
  if (world().size() > 1 && graph.data().waits_for_data)
    throw Unsupported("a graph whose sizes or branches depend on its data trains on one rank only");
  LossMean loss = {std::vector<double>(first_losses.back()),
                   std::vector<double>(first_losses.back())};
  std::vector<size_t> goals;
  for (size_t each = 0; each < steppers.size(); ++each) {
    if (goal ? each == *goal : (history.rounds + 1) % steppers[each].goal().every == 0)
      goals.push_back(each);
  }
  if (train_jointly(goals, batch, loss)) goals.clear();
  for (const int64_t first_step = history.batches; const size_t each : goals) {
    const std::string& name = steppers[each].goal().name;
    const auto run = [&] { train_goal(each, batch, share, flush, first_step, loss); };
    name.empty() ? run() : with_context([&] { return join_text("objective '", name, '\''); }, run);
  }
  history.rounds += goal ? 0 : 1;
  return loss;
}

bool TrainerCore::train_jointly(const std::vector<size_t>& goals, const Batch& batch,
                                LossMean& loss) {
  if (goals.size() < 2 || world().size() > 1 ||
      !std::ranges::all_of(goals, [&](size_t goal) { return JointSteps::suits(steppers[goal]); }))
    return false;
  std::vector<Turn> turns;
  for (const size_t goal : goals) {
    turns.push_back({goal, &steppers[goal], steppers[goal].conform(batch), settings(goal)});
    turns.back().settings.rate_factor = rate_factor(goal);
  }
  const std::optional<std::vector<LossMean>> losses = joint_steps_.run(turns);
  if (!losses) return false;
  for (size_t i = 0; const size_t goal : goals) {
    loss.add((*losses)[i++], first_losses[goal]);
    ++history.updates_of(goal);
  }
  ++history.batches;
  return true;
}

void TrainerCore::train_goal(size_t goal, const Batch& batch, const Share& share, bool flush,
                             int64_t first_step, LossMean& loss) {
  Stepper& stepper = steppers[goal];
  Replica* const replica =
      world().size() > 1 ? &replicas.try_emplace(goal, stepper, world()).first->second : nullptr;
  std::vector<StepData> pieces;
  if (!share.is_empty()) pieces = {stepper.conform(batch)};
  if (options().truncate && !share.is_empty())
    pieces =
        cut_into_pieces(pieces[0], stepper.graph(), stepper.options().losses, *options().truncate);
  // Another rank's sequences may be longer.
  const int64_t count = options().truncate ? world().maximum("a batch", std::ssize(pieces)) : 1;

  NamedTensors carried;
  for (int64_t index = 0; index < count; ++index) {
    int64_t& accumulated = history.accumulated_of(goal);
    const bool updates = accumulated + 1 >= options().accumulate || (flush && index + 1 == count);
    const StepKind kind = updates ? StepKind::Update : StepKind::Accumulate;
    StepSettings next = settings(goal, share.rows);
    next.rate_factor = rate_factor(goal);
    next.first_row = share.first;
    next.random_key = random_key(first_step + index);
    StepData* const piece = index < std::ssize(pieces) ? &pieces[index] : nullptr;
    if (piece != nullptr) piece->carried = std::move(carried);
    const auto run = [&] {
      return replica != nullptr ? replica->run(kind, piece, share, next)
                                : stepper.run(kind, pieces[index], next);
    };
    const auto place = [&] {
      return join_text("after training on ", index, " pieces of the batch");
    };
    StepResults results = index > 0 ? with_context(place, run) : run();
    carried = std::move(results.carried);
    loss.add(results.loss, first_losses[goal]);
    history.batches = std::max(history.batches, first_step + index + 1);
    history.updates_of(goal) += updates ? 1 : 0;
    accumulated = updates ? 0 : accumulated + 1;
  }
}

LossMean TrainerCore::step(const Batch& batch, std::optional<size_t> goal) {
  if (world().size() == 1) return train(batch, {}, false, goal);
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
  return train({cut(batch.inputs), cut(batch.labels)}, share, false, goal);
}

Validation TrainerCore::evaluate(const DataSource& data, int64_t batch_size) {
  align_trainers(*this);
  Validation found;
  for (int64_t first = 0; first < data.size(); first += batch_size) {
    CancelScope::check();
    std::vector<int64_t> rows(std::min(batch_size, data.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    const Share share = world().share_of(rows);
    const Random draws = random("evaluation").fork(first);
    const Batch batch = read_share(data, share, draws);
    const StepSettings drawing = {.random_key = draws.fork("noise").key(),
                                  .row_numbers = share.rows,
                                  .first_row = share.first};
    for (size_t goal = 0; Stepper& stepper : steppers) {
      const int64_t losses = std::ssize(stepper.options().losses);
      LossMean own;
      if (!share.is_empty())
        own = stepper.run(StepKind::Evaluate, stepper.conform(batch), drawing).loss;
      const LossMean all = sum_over_ranks(world(), own, 3 * losses);
      for (int64_t at = 0; LossMean* const part : {&found.loss, &found.accuracy, &found.error}) {
        const auto cut = [&](const std::vector<double>& numbers) {
          return std::vector(numbers.begin() + at, numbers.begin() + at + losses);
        };
        part->add({cut(all.sums), cut(all.counts)}, first_losses[goal]);
        at += losses;
      }
      ++goal;
    }
  }
  return found;
}

NamedTensors TrainerCore::copy_weights() const {
  NamedTensors copies;
  for (const auto& [name, tensor] : weights) copies.set(name, tensor.clone());
  return copies;
}

void TrainerCore::set_weights(const NamedTensors& values) {
  for (const auto& [name, value] : values) {
    check_weight(graph.data(), name, value);
    if (!weights.contains(name))
      throw InvalidArgument("the weight '", name,
                            "' is quantised or lies under adapters, so a trainer cannot change it");
  }
  for (const auto& [name, value] : values) weights.at(name).copy_from(value);
  if (!values.empty()) doubt = std::max(doubt, Doubt::Weights);
}

Stepper::Tensors TrainerCore::update_states() {
  Stepper::Tensors states;
  for (Stepper& stepper : steppers) {
    const std::string& goal = stepper.goal().name;
    for (const auto& [name, tensor] : stepper.update_state())
      states.emplace(goal.empty() ? name : join_text(goal, '/', name), tensor);
  }
  return states;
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
