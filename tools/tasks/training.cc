#include "weft/tools/tasks/training.h"

#include <algorithm>

#include "weft/core/system/threads.h"
#include "weft/core/text/wording.h"
#include "weft/graph/distributed/digest.h"
#include "weft/graph/distributed/ranks.h"
#include "weft/graph/editing/quantization.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/lowering.h"
#include "weft/ops/ir/op.h"
#include "weft/serialization/tensorboard.h"
#include "weft/tools/tasks/adaptation.h"
#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/calibration_rows.h"
#include "weft/tools/tasks/checkpoints.h"
#include "weft/tools/tasks/files.h"
#include "weft/tools/tasks/losses.h"
#include "weft/tools/tasks/measuring.h"
#include "weft/tools/tasks/stored_table.h"
#include "weft/tools/tasks/text/text_training.h"
#include "weft/tools/tasks/untrained.h"

namespace weft::tasks {
namespace {

namespace fs = std::filesystem;
using internal::world;

constexpr double kFreshRate = 3e-3;
constexpr double kFineTuningRate = 1e-4;
constexpr double kAdapterRate = 1e-3;
constexpr double kUsualValidation = 0.1;

void check_options(const TrainingOptions& options, const fs::path& data) {
  const std::vector<std::string> losses = {"cross-entropy", "binary", "mse", "mae", "huber"};
  const auto require_known = [&](const std::string& loss) {
    if (std::ranges::count(losses, loss) == 0)
      throw UsageError("`.loss` is one of ", text::list_of(losses), ", not '", loss, "'");
  };
  if (!options.loss.empty()) require_known(options.loss);
  for (const auto& [target, loss] : options.target_losses) require_known(loss);
  if (!options.watch.empty() && options.patience <= 0)
    throw UsageError("`.watch` goes with `.patience`");
  if (options.lora_rank < 0 ||
      (options.lora_rank == 0 && (options.lora_alpha || !options.lora_patterns.empty())))
    throw UsageError("`.lora_patterns` and `.lora_alpha` go with a positive `.lora_rank`");
  if (options.lora_rank > 0 && (options.quantize || options.head_only))
    throw UsageError(
        "`.lora_rank` goes with neither `.head_only` nor `.quantize`; to train on small weights, "
        "quantise the model first");
  if (options.batch_size < 0)
    throw UsageError("`.batch_size` is ", options.batch_size, ", but must be positive");
  if (const double share = options.validation_share.value_or(0); !(share >= 0 && share < 1)) {
    throw UsageError("`.validation_share` is ", share,
                     ", but must be a share below 1, such as 0.1");
  }
  if (options.validation_share && !options.validation.empty()) {
    throw UsageError("give `.validation_share` or `.validation`, not both");
  }
  // The other ranks write nothing, and their machines may lack the folder.
  if (options.checkpoint.empty() || world().rank() > 0) return;
  require_outputs({options.checkpoint}, {data, options.validation, options.data.labels});
  std::error_code missing;
  if (fs::exists(options.checkpoint, missing) &&
      !fs::equivalent(options.checkpoint, options.resume, missing)) {
    throw UsageError("'", options.checkpoint,
                     "' exists, and may hold earlier training; go on from it with `.resume`, "
                     "delete it, or give `.checkpoint` another file");
  }
}

/// A Trainer would take rank 0's weights, but here others mean that a copy of the file is stale.
void require_same_model(const ComputationGraph& graph) {
  if (world().size() == 1) return;
  internal::Digest digest;
  for (const auto& [name, weight] : graph.data().weights)
    digest.add(NamedTensors{{name, weight.tensor.get()}});
  world().require_same("the model",
                       {join_text(text::grouped(graph.num_parameters()), " parameters"),
                        "weights with the checksum " + digest.text()});
}

/// A Trainer compares the rest.
void require_same_method(const std::vector<std::string>& losses, const Augmentation& augmentation) {
  world().require_same(
      "the method",
      {"the loss " + text::list_of(losses), augmentation.flip ? "`.flip`" : "no `.flip`",
       augmentation.crop ? "`.crop`" : "no `.crop`", join_text("`.shift` ", augmentation.shift)});
}

double held_out_share(const TrainingOptions& options) {
  return options.validation_share.value_or(options.patience > 0 ? kUsualValidation : 0);
}

struct TrainingData {
  Examples all;
  Examples training;
  std::optional<Examples> validation;
};

TrainingData open_data(const ComputationGraph& graph, const fs::path& data,
                       const TrainingOptions& options, Notes& notes) {
  ExampleOptions reading = options.data;
  const auto open = [&](const fs::path& path) {
    if (!options.new_head && options.features.empty()) return open_for(graph, path, reading, notes);
    // What the old head was trained for says nothing about the task of a new one.
    if (data_kind(path) == DataKind::Arrays) return Examples(path, graph, reading);
    if (const auto& text = graph.metadata().text;
        text && data_kind(path) == DataKind::Table && reading.text.columns.empty()) {
      if (text->columns.empty()) return open_for(graph, path, reading, notes);
      reading.text.columns = text->columns;
    }
    if (reading.target.empty() && graph.metadata().table)
      reading.target = graph.metadata().table->target;
    return Examples(path, reading);
  };
  const Examples all = open(data);
  require_named_columns(all, options.columns);
  if (!options.validation.empty()) {
    reading.task = all.task();
    reading.labels.clear();
    return {all, all, open(options.validation)};
  }
  const double share = held_out_share(options);
  if (share == 0) return {all, all};
  const Examples::Split parts = all.split(share, options.seed);
  return {all, parts.training, parts.held_out};
}

Adapted prepare_model(ComputationGraph graph, const TrainingData& data,
                      const TrainingOptions& options, Notes& notes) {
  const Examples& examples = data.training;
  if (options.quantize && is_untrained(graph))
    throw UsageError(
        "`.quantize` fixes the ranges of a trained model's activations; train this one without it "
        "first");
  // `make_network` saw the examples that are now held out.
  if (is_untrained(graph) && options.validation.empty() && held_out_share(options) > 0)
    graph = with_scales_of(graph, examples, data.all);
  if (options.batch_size != 1) try_lift(graph, notes);
  Adapted adapted = adapt(std::move(graph), examples,
                          {options.new_head, options.features, options.columns, options.seed});
  notes.insert(notes.end(), adapted.notes.begin(), adapted.notes.end());
  // It may have got its table's preprocessing only now.
  adapted.graph =
      with_overrides(adapted.graph, {.missing = options.overrides.missing,
                                     .unknown_category = options.overrides.unknown_category});
  if (options.lora_rank > 0) adapted.graph = with_adapters(adapted, options);
  if (options.quantize) {
    const std::vector<NamedTensors> rows = sample_rows(*examples.source(adapted.graph));
    adapted.graph = weft::quantize(
        adapted.graph, {.calibration = in_batches(adapted.graph, rows), .for_training = true});
  }
  return adapted;
}

ComputationGraph freeze(const Adapted& model, const TrainingOptions& options) {
  ComputationGraph graph = model.graph;
  if (options.head_only) {
    if (model.head.empty()) throw UsageError("`.head_only` goes with `.new_head`");
    graph.freeze();
  }
  for (const std::string& pattern : options.freeze) graph.freeze(pattern);
  for (const std::string& pattern : options.unfreeze) graph.unfreeze(pattern);
  if (!model.head.empty()) graph.unfreeze(model.head);
  if (graph.num_parameters() == 0) throw InvalidArgument("the model has no parameters to train");
  return graph;
}

bool is_quantized(const ComputationGraph& graph) {
  return std::ranges::any_of(
      internal::lower(graph.data(), {}).nodes,
      [](const internal::Node& node) { return node.op->name == "dequantize"; });
}

TrainerOptions trainer_options(const TrainingOptions& options, const ComputationGraph& graph,
                               const std::string& head, std::vector<WeightedLoss> losses) {
  // Large models are usually pretrained, quantised ones always, and a high rate would undo that.
  const double usual_rate = !graph.data().adapters.empty() ? kAdapterRate
                            : graph.num_trained_parameters() > 1'000'000 || is_quantized(graph)
                                ? kFineTuningRate
                                : kFreshRate;
  TrainerOptions chosen = {
      .losses = std::move(losses),
      .updater = AdamW{.learning_rate = options.learning_rate.value_or(usual_rate),
                       .weight_decay = options.weight_decay},
      .schedule = OneCycle{.rise = 0.1, .final_factor = 0.01},
      .seed = options.seed,
      .compile = options.compile};
  if (graph.metadata().text) chosen.clip_norm = 1;
  if (!head.empty() && !options.learning_rate) {
    chosen.groups = {{.patterns = graph.node(head).weights, .learning_rate = kFreshRate}};
  }
  return chosen;
}

std::vector<Fact> describe_method(const TrainingOptions& options,
                                  const std::vector<std::string>& losses,
                                  const TrainerOptions& method) {
  const auto& [flip, crop, shift] = options.augmentation;
  return {{"loss", text::list_of(losses)},
          {"watched measure", options.watch.empty() ? "loss" : options.watch},
          {"rate", join_text(method.updater.learning_rate(),
                             method.groups.empty() ? "" : " with a faster head")},
          {"weight decay", join_text(options.weight_decay)},
          {"batch size", join_text(options.batch_size)},
          {"augmentation", join_text("flip ", flip, ", crop ", crop, ", shift ", shift)}};
}

}  // namespace

struct Training::State {
  State(const ComputationGraph& given, const fs::path& path, TrainingOptions settings)
      : options(std::move(settings)),
        data(open_data(given, path, options, notes)),
        model(prepare_model(given, data, options, notes)),
        fixed_size(fixed_batch(model.graph) * world().size()) {
    if (fixed_size > 0) options.batch_size = fixed_size;
    const ComputationGraph graph = freeze(model, options);
    training = data.training.source(graph, options.augmentation);
    if (data.validation) validation = data.validation->source(graph);
    if (options.batch_size == 0 && data.training.has_own_labels()) options.batch_size = 32;
    // A handful of chats would otherwise make too few steps to be learned.
    if (options.batch_size == 0)
      options.batch_size =
          std::clamp<int64_t>(training->size() / 8, 1, language_batch_size(*training));
    const ChosenLosses chosen = choose_losses(graph, *training, data.training.task(), options);
    note_losses(model.graph, chosen);
    const TrainerOptions method = trainer_options(options, graph, model.head, chosen.losses);
    describe_run(path, graph, chosen.names, method.updater.learning_rate());

    trainer.emplace(graph, method);
    method_facts = describe_method(options, chosen.names, method);
    require_same_method(chosen.names, options.augmentation);
    if (!options.resume.empty()) report.losses = resume_from(*trainer, identity(), options.resume);
  }

  void describe_run(const fs::path& path, const ComputationGraph& graph,
                    const std::vector<std::string>& losses, double rate) {
    const std::string held_out =
        validation ? ", and " + text::grouped(validation->size()) + " to validate" : "";
    report.title = "Training";
    report.facts = {
        {"Data", join_text(path, ": ", text::counted(training->size(), "example"), held_out)},
        {"Parameters", join_text(text::grouped(graph.num_trained_parameters()), " of ",
                                 text::grouped(graph.num_parameters()), " are trained")},
        {"Method",
         join_text(text::list_of(losses), ", AdamW at a rate of up to ", text::rounded(rate, 2),
                   ", batches of ", options.batch_size, ", seed ", options.seed)}};
    if (const int ranks = world().size(); ranks > 1) {
      report.facts.push_back(
          {"Ranks",
           join_text(ranks, ", each with ", text::counted(num_threads(), "thread"), " and up to ",
                     text::counted((options.batch_size - 1) / ranks + 1, "example"),
                     " of a batch")});
    }
  }

  std::string selection() const {
    // The batches of a model with a fixed size depend on the number of ranks.
    const bool names_ranks = fixed_size > 0 && world().size() > 1;
    return join_text(training->size(), " examples, seed ", options.seed,
                     names_ranks ? join_text(", ", world().size(), " ranks") : "");
  }

  /// Only a run that writes or reads a checkpoint pays for the checksums.
  const RunIdentity& identity() {
    if (!run_identity.empty()) return run_identity;
    const DataKind kind = data.training.kind();
    RunIdentity facts = {{"selection", selection()}};
    facts.insert(facts.end(), method_facts.begin(), method_facts.end());
    facts.push_back({"data checksum", data_checksum(*data.training.source(model.graph), kind)});
    facts.push_back({"validation checksum",
                     validation ? data_checksum(*validation, data.validation->kind()) : "none"});
    return run_identity = std::move(facts);
  }

  TrainingOptions options;
  Notes notes;
  TrainingData data;
  /// Without what the options froze.
  Adapted model;
  /// The batch size over all ranks, if the model fixes it, and else 0.
  int64_t fixed_size;
  std::unique_ptr<ExampleSource> training;
  std::unique_ptr<ExampleSource> validation;
  std::optional<Trainer> trainer;
  std::vector<Fact> method_facts;
  RunIdentity run_identity;
  Report report;
};

Training::Training(ComputationGraph model, const fs::path& data, TrainingOptions options) {
  check_options(options, data);
  require_same_model(model);
  model = reconciled(with_overrides(std::move(model), options.overrides), options);
  state_ = std::make_unique<State>(model, data, std::move(options));
}

Training::Training(Training&&) noexcept = default;
Training& Training::operator=(Training&&) noexcept = default;
Training::~Training() = default;

FitResult Training::run() {
  const TrainingOptions& options = state_->options;
  const WholeBatches training(*state_->training, state_->fixed_size);
  std::optional<WholeBatches> validation;
  if (has_validation()) validation.emplace(*state_->validation, state_->fixed_size);

  const int64_t batches = (training.size() - 1) / options.batch_size + 1;
  FitOptions fit = {.epochs = options.epochs,
                    .batch_size = options.batch_size,
                    .validation = validation ? &*validation : nullptr,
                    .listeners = {loss_recorder(state_->report.losses, options.epochs, batches)},
                    .progress = options.progress};
  if (options.patience > 0)
    fit.early_stopping = EarlyStopping{.patience = options.patience, .watch = options.watch};
  if (!options.log_folder.empty())
    fit.listeners.push_back(tensorboard_listener(options.log_folder));
  if (!options.checkpoint.empty()) {
    fit.listeners.push_back(
        {.on_epoch = [&](Trainer&, const EpochReport&) { save_checkpoint(options.checkpoint); }});
  }
  fit.listeners.insert(fit.listeners.end(), options.listeners.begin(), options.listeners.end());

  FitResult result = state_->trainer->fit(training, fit);
  if (result.end == FitResult::End::StoppedEarly) {
    state_->notes.emplace_back("stopped early, and kept the weights of the best epoch");
  }
  return result;
}

void Training::cancel() noexcept { state_->trainer->cancel(); }

Notes Training::take_notes() { return std::exchange(state_->notes, {}); }

ComputationGraph Training::graph() const {
  internal::GraphData data = state_->model.graph.data();
  data.weights = state_->trainer->graph().data().weights;
  return finish_quantization(ComputationGraph(std::move(data)));
}

void Training::save_checkpoint(const fs::path& path) const {
  write_checkpoint(*state_->trainer, state_->identity(), path);
}

Report Training::report() const { return state_->report; }

bool Training::has_validation() const { return state_->validation != nullptr; }

Evaluation Training::evaluate() const {
  const ComputationGraph trained = graph();
  const TrainingOptions& options = state_->options;
  // The training examples are measured without their augmentation.
  const auto plain = has_validation() ? nullptr : state_->data.training.source(trained);
  Evaluation evaluation =
      measure(trained, state_->data.training, has_validation() ? *state_->validation : *plain,
              {.data = options.data,
               .batch_size = state_->fixed_size > 0 ? fixed_batch(trained) : options.batch_size,
               .progress = options.progress,
               .compile = options.compile});
  evaluation.subject = has_validation() ? "validation examples" : "training examples";
  return evaluation;
}

Trained train(ComputationGraph model, const fs::path& data, const TrainingOptions& options) {
  std::optional<Trained> trained;
  world().together([&] {
    Training training(std::move(model), data, options);
    training.run();
    trained = {training.graph(), training.report(), training.take_notes()};
    if (training.has_validation()) trained->report.evaluation = training.evaluate();
  });
  return std::move(*trained);
}

Trained fine_tune(ComputationGraph pretrained, const fs::path& data, TrainingOptions options) {
  options.new_head = true;
  return train(std::move(pretrained), data, options);
}

}  // namespace weft::tasks
