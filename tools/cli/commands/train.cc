// weft train: continues or fine-tunes a model.
#include <atomic>
#include <charconv>
#include <iostream>
#include <memory>

#include "tools/cli/messages.h"
#include "tools/cli/options/data_options.h"
#include "tools/cli/options/model_options.h"
#include "tools/cli/signals.h"
#include "weft/graph/distributed/cluster.h"
#include "weft/serialization/huggingface/adapters.h"
#include "weft/serialization/model_file.h"
#include "weft/tools/tasks/files.h"
#include "weft/tools/tasks/launch.h"
#include "weft/tools/tasks/training.h"

namespace weft::cli {
namespace {

struct TrainFlags {
  ModelFlags model;
  std::string file;
  ExampleFlags data;
  /// Those that a flag sets as they are. `training_options` adds the rest.
  tasks::TrainingOptions options;
  ColumnFlags columns;
  std::vector<std::string> losses;
  std::string log_folder;
  double rate = 0;
  std::optional<double> weight_decay;
  std::optional<int64_t> seed;
  std::string validation;
  std::string checkpoint;
  std::string resume;
  std::string report;
  std::string bits;
  std::string adapter_folder;
  bool quiet = false;
  MetadataFlags metadata;
  ComputeSettings compute;
};

tasks::TrainingOptions training_options(TrainFlags& flags) {
  tasks::TrainingOptions options = flags.options;
  options.data = flags.data.options();
  options.columns = flags.columns.options();
  options.target_losses = choices_by_target("--loss", flags.losses);
  if (auto for_all = options.target_losses.extract("")) options.loss = for_all.mapped();
  options.log_folder = flags.log_folder;
  if (flags.rate > 0) options.learning_rate = flags.rate;
  options.weight_decay = flags.weight_decay.value_or(options.weight_decay);
  options.seed = flags.seed.value_or(0);
  if (const std::string& given = flags.validation; !given.empty()) {
    double share = 0;
    if (*std::from_chars(given.data(), given.data() + given.size(), share).ptr == '\0') {
      options.validation_share = share;
    } else {
      options.validation = given;
    }
  }
  options.overrides = flags.data.reading.added_to(flags.metadata.overrides());
  options.quantize = choose<bool>("--quantize", flags.bits, {{"int8", true}}).value_or(false);
  options.checkpoint = flags.checkpoint;
  options.resume = flags.resume;
  options.progress = !flags.quiet && join_cluster().rank == 0;
  options.compile = flags.compute.options();
  return options;
}

void check_outputs(const TrainFlags& flags) {
  require_model_name(flags.file);
  tasks::require_outputs(
      {flags.file, flags.checkpoint, flags.report},
      {flags.data.path, flags.data.labels, flags.validation, flags.metadata.classes()});
  // Only the trained model may replace MODEL, and only a later checkpoint the one that is resumed.
  tasks::require_outputs({flags.checkpoint, flags.report}, {flags.model.path});
  tasks::require_outputs({flags.file, flags.report}, {flags.resume});
}

/// Where the run is saved if it cannot end as it should. It spares the checkpoints of other runs.
std::string rescue_file(const TrainFlags& flags) {
  if (!flags.checkpoint.empty()) return flags.checkpoint;
  for (int number = 1;; ++number) {
    std::string name =
        join_text(flags.file, number > 1 ? join_text('.', number) : "", ".checkpoint");
    std::error_code missing;
    if (!std::filesystem::exists(name, missing) ||
        std::filesystem::equivalent(name, flags.resume, missing))
      return name;
  }
}

std::atomic<tasks::Training*> running_training = nullptr;
std::atomic<int> caught_signal = 0;

/// It stays in place, since `timeout` and some terminals send their signal twice.
void stop_training(int signal) {
  caught_signal = signal;
  running_training.load()->cancel();
}

/// On any of these signals it finishes the batch, writes a checkpoint and ends the program.
void run_until_signal(tasks::Training& training, const TrainFlags& flags) {
  running_training = &training;
  const SignalScope signals({SIGINT, SIGTERM, SIGHUP, SIGUSR1}, stop_training);
  if (training.run().end != FitResult::End::Cancelled) return;
  const std::string rescue = rescue_file(flags);
  training.save_checkpoint(rescue);
  note("interrupted; to go on, repeat the command with --resume " + rescue);
  // The launcher kills every rank when one ends, and the signal may have reached only some.
  end_by(static_cast<int>(tasks::greatest_of_ranks(caught_signal)));
}

/// Hours of training must outlive a full disk, or a vertex that ONNX cannot express.
void save_or_rescue(const tasks::Training& training, const TrainFlags& flags) {
  try {
    save(training.graph(), flags.file);
  } catch (const Error& error) {
    complain(error.what());
    const std::string rescue = rescue_file(flags);
    training.save_checkpoint(rescue);
    throw IoError("the trained model is in ", rescue, " instead");
  }
}

tasks::Report report_of(const tasks::Training& training, const TrainFlags& flags) {
  tasks::Report report = training.report();
  report.title = "Training of " + flags.file;
  report.facts.insert(report.facts.begin(), {"Started from", flags.model.path});
  return report;
}

void train(TrainFlags& flags) {
  const tasks::TrainingOptions options = training_options(flags);
  // The other ranks write nothing, and their machines may lack the folders.
  const bool is_first = join_cluster().rank == 0;
  if (is_first) check_outputs(flags);

  // Training goes on when nobody reads its progress.
  std::optional<SignalScope> unread(std::in_place, std::initializer_list<int>{SIGPIPE}, SIG_IGN);
  tasks::Training training(flags.model.load({flags.data.path}), flags.data.path, options);
  note_all(training.take_notes());
  if (!flags.adapter_folder.empty()) require_savable_adapter(training.graph());
  if (!flags.quiet) std::cerr << to_string(report_of(training, flags).facts);
  run_until_signal(training, flags);
  note_all(training.take_notes());
  save_or_rescue(training, flags);
  if (!is_first) return;
  if (!flags.adapter_folder.empty()) save_adapter(training.graph(), flags.adapter_folder);

  tasks::Report report = report_of(training, flags);
  if (training.has_validation() || !flags.report.empty()) report.evaluation = training.evaluate();
  if (!flags.report.empty()) {
    const SignalScope signals = tidy_on_signals();
    save_report(report, flags.report);
  }
  unread.reset();
  std::cout << headline(report.evaluation);
  flags.data.reading.finish();
}

}  // namespace

Command train_command() {
  const auto flags = std::make_shared<TrainFlags>();
  Command command = {
      .name = "train",
      .summary = "Train or fine-tune a model",
      .example = "weft train resnet18.onnx --data photos -o pets.onnx --epochs 3",
      .options = {flags->model.argument(),
                  {"-o", "OUT", &flags->file, "A name that ends in .weft or .onnx", kRequired}},
      .run = [flags] { train(*flags); }};
  flags->data.attach(command);
  command.add_group(
      "Training",
      {{"--epochs", "N", &flags->options.epochs, "Passes over the data (default: 10)"},
       {"--batch", "N", &flags->options.batch_size,
        "Examples per step, over all ranks (default: 32, or about 1,000 tokens)"},
       {"--rate,--lr", "X", &flags->rate,
        "The highest learning rate (default: 0.003, or 0.0001 for large models)"},
       {"--weight-decay", "X", &flags->weight_decay, "AdamW's (default: 0.01)"},
       {"--loss", "[TARGET=]NAME", &flags->losses,
        "cross-entropy, binary, mse, mae or huber (default: told from the labels)"},
       {"--seed", "N", &flags->seed, "Of the order, the split and a new head (default: 0)"},
       {"--validation", "SHARE|DATA", &flags->validation,
        "Hold out this share, such as 0.1, or validate on other data"},
       {"--patience", "N", &flags->options.patience,
        "Stop after N epochs without a lower validation loss, and keep the best"},
       {"--watch", "MEASURE", &flags->options.watch,
        "Watch this for --patience instead, such as validation_accuracy"},
       {"--flip", "", &flags->options.augmentation.flip, "Mirror half of the pictures"},
       {"--random-crop", "", &flags->options.augmentation.crop, "Crop anywhere, not at the centre"},
       {"--shift", "N", &flags->options.augmentation.shift, "Move pictures by up to N pixels"},
       {"--checkpoint", "FILE", &flags->checkpoint,
        "Write it after every epoch, and on Ctrl-C (default then: OUT.checkpoint)"},
       {"--resume", "FILE", &flags->resume, "Go on from this checkpoint"},
       {"--report", "FILE.html", &flags->report, "Write a page with loss curves and metrics"},
       {"--log-dir", "FOLDER", &flags->log_folder, "Write losses and measures for TensorBoard"},
       {"-q,--quiet", "", &flags->quiet, "Show no progress"}});
  command.add_group(
      "Fine-tuning",
      {{"--new-head", "", &flags->options.new_head,
        "Replace the last linear layer by one for the data's classes or target"},
       {"--features", "NAME", &flags->options.features, "Put a new head on this tensor"},
       {"--head-only", "", &flags->options.head_only, "Freeze all but the new head"},
       {"--freeze", "PATTERN", &flags->options.freeze,
        "Keep these vertices' weights; * stands for any text; may be repeated"},
       {"--unfreeze", "PATTERN", &flags->options.unfreeze,
        "Train these after all; may be repeated"},
       {"--quantize", "int8", &flags->bits, "Train with its rounding, and write a quantised model"},
       {"--lora", "RANK", &flags->options.lora_rank,
        "Freeze the model, and train adapters of this rank"},
       {"--lora-on", "PATTERN", &flags->options.lora_patterns,
        "The layers that get one (default: all but the last); may be repeated"},
       {"--lora-alpha", "X", &flags->options.lora_alpha,
        "Their scale times the rank (default: twice the rank)"},
       {"--save-adapter", "FOLDER", &flags->adapter_folder,
        "Also write the adapters as peft does"}});
  flags->columns.attach(command);
  flags->compute.attach(command);
  flags->metadata.attach(command);
  flags->model.attach(command);
  return command;
}

}  // namespace weft::cli
