// weft train: continues or fine-tunes a model.
#include <algorithm>
#include <charconv>
#include <iostream>
#include <memory>

#include "tools/cli/models/batching.h"
#include "tools/cli/models/structure.h"
#include "tools/cli/options/data_options.h"
#include "tools/cli/options/model_options.h"
#include "tools/cli/output/files.h"
#include "tools/cli/precision.h"
#include "tools/cli/training/adaptation.h"
#include "tools/cli/training/launch.h"
#include "tools/cli/training/losses.h"
#include "tools/cli/training/session.h"
#include "weft/graph/distributed/cluster.h"
#include "weft/serialization/model_file.h"

namespace weft::cli {
namespace {

constexpr double kFreshRate = 3e-3;
constexpr double kFineTuningRate = 1e-4;
constexpr double kUsualValidation = 0.1;

struct Settings {
  std::string model;
  std::string file;
  ExampleFlags data;
  int64_t epochs = 10;
  int64_t batch = 32;
  double rate = 0;
  std::optional<double> weight_decay;
  std::string loss;
  std::optional<int64_t> seed;
  std::string validation;
  int64_t patience = 0;
  AdaptationOptions adaptation;
  std::vector<std::string> frozen;
  std::vector<std::string> thawed;
  bool head_only = false;
  Augmentation augmentation;
  SessionOptions session;
  std::string report;
  bool quiet = false;
  MetadataFlags metadata;
  ComputeSettings compute;
};

/// The share that --validation gives, or nothing if it names data.
std::optional<double> validation_share(const Settings& settings) {
  const std::string& text = settings.validation;
  if (text.empty()) return settings.patience > 0 ? kUsualValidation : 0;
  double share = 0;
  if (*std::from_chars(text.data(), text.data() + text.size(), share).ptr != '\0') return {};
  if (!(share >= 0 && share < 1)) {
    throw UsageError("--validation takes a share below 1, such as 0.1, or a path, not '", text,
                     "'");
  }
  return share;
}

void check_usage(Settings& settings) {
  require_choice("--loss", settings.loss, {"cross-entropy", "binary", "mse", "mae", "huber"});
  validation_share(settings);
  SessionOptions& session = settings.session;
  session.rescue = session.checkpoint.empty() ? settings.file + ".checkpoint" : session.checkpoint;
  if (join_cluster().rank > 0) return;  // It writes nothing, and its machine may lack the folders.
  require_model_name(settings.file);
  if (!session.checkpoint.empty()) {
    require_output(session.checkpoint, {settings.model, settings.data.path});
  }
  if (!settings.report.empty())
    require_output(settings.report, {settings.model, settings.data.path});
}

struct Data {
  Examples all;
  Examples training;
  std::optional<Examples> validation;
};

Data open_data(Settings& settings, const ComputationGraph& graph) {
  ExampleOptions options = settings.data.options();
  const bool is_new_task = settings.adaptation.new_head || !settings.adaptation.features.empty();
  const auto open = [&](const std::string& path) {
    if (!is_new_task) return open_for(graph, path, options);
    // What the old head was trained for says nothing about the task of a new one.
    if (data_kind(path) == DataKind::Arrays) return Examples(path, graph, options);
    if (options.target.empty() && graph.metadata().table) {
      options.target = graph.metadata().table->target;
    }
    return Examples(path, options);
  };
  const Examples all = open(settings.data.path);
  const std::optional<double> share = validation_share(settings);
  if (share == 0) return {all, all};
  if (share) {
    const Examples::Split parts = all.split(*share, settings.adaptation.seed);
    return {all, parts.training, parts.held_out};
  }
  options.task = all.task();
  options.labels.clear();
  return {all, all, open(settings.validation)};
}

ComputationGraph freeze(const Adapted& model, const Settings& settings) {
  ComputationGraph graph = model.graph;
  if (settings.head_only) {
    if (model.head.empty()) throw UsageError("--head-only goes with --new-head");
    graph.freeze();
  }
  for (const std::string& pattern : settings.frozen) graph.freeze(pattern);
  for (const std::string& pattern : settings.thawed) graph.unfreeze(pattern);
  if (!model.head.empty()) graph.unfreeze(model.head);
  if (graph.num_parameters() == 0) throw InvalidArgument("the model has no parameters to train");
  return graph;
}

/// Large models are usually pretrained, and a high rate would undo that.
double usual_rate(const ComputationGraph& graph) {
  return graph.num_trained_parameters() > 1'000'000 ? kFineTuningRate : kFreshRate;
}

TrainerOptions trainer_options(const Settings& settings, const ComputationGraph& graph,
                               const std::string& head, std::vector<WeightedLoss> losses) {
  AdamW updater = {.learning_rate = settings.rate > 0 ? settings.rate : usual_rate(graph)};
  updater.weight_decay = settings.weight_decay.value_or(updater.weight_decay);
  TrainerOptions options = {.losses = std::move(losses),
                            .updater = updater,
                            .schedule = OneCycle{.rise = 0.1, .final_factor = 0.01},
                            .seed = settings.adaptation.seed,
                            .compile = compile_options()};
  if (!head.empty() && settings.rate == 0) {
    options.groups = {{.patterns = graph.node(head).weights, .learning_rate = kFreshRate}};
  }
  return options;
}

/// For a model with a fixed batch size: the first examples come again, to fill the last batch.
class WholeBatches final : public DataSource {
 public:
  WholeBatches(const DataSource& data, int64_t batch)
      : data_(data), batch_(std::max<int64_t>(batch, 1)) {}

  int64_t size() const override { return ((data_.size() - 1) / batch_ + 1) * batch_; }
  bool is_in_memory() const override { return data_.is_in_memory(); }
  Batch read(std::span<const int64_t> rows, const Random& random) const override {
    std::vector<int64_t> wrapped(rows.begin(), rows.end());
    for (int64_t& row : wrapped) row %= data_.size();
    return data_.read(wrapped, random);
  }

 private:
  const DataSource& data_;
  int64_t batch_;
};

FitResult fit(Session& session, const Settings& settings, int64_t fixed_size,
              const DataSource& training, const DataSource* validation) {
  std::optional<WholeBatches> held_out;
  if (validation != nullptr) held_out.emplace(*validation, fixed_size);
  FitOptions options = {.epochs = settings.epochs,
                        .batch_size = settings.batch,
                        .validation = held_out ? &*held_out : nullptr,
                        .progress = !settings.quiet};
  if (settings.patience > 0) options.early_stopping = EarlyStopping{.patience = settings.patience};
  return session.fit(WholeBatches(training, fixed_size), options);
}

/// Hours of training must outlive a full disk, or a vertex that ONNX cannot express.
void save_or_rescue(const ComputationGraph& graph, const Settings& settings,
                    const Session& session) {
  try {
    save(graph, settings.file);
  } catch (const Error& error) {
    complain(error.what());
    session.save_checkpoint(settings.session.rescue);
    throw IoError("the trained model is in ", settings.session.rescue, " instead");
  }
}

void train(Settings& settings) {
  check_usage(settings);
  settings.adaptation.seed = settings.seed.value_or(0);
  ComputationGraph loaded = load(settings.model);
  require_same_model(loaded);
  settings.metadata.apply(loaded);
  const Data data = open_data(settings, loaded);
  if (settings.batch > 1) try_lift(loaded);
  Adapted model = adapt(std::move(loaded), data.training, settings.adaptation);
  settings.data.reading.apply(model.graph);
  const ComputationGraph graph = freeze(model, settings);
  const Cluster cluster = join_cluster();
  const int64_t fixed_size = fixed_batch(graph) * cluster.size;
  if (fixed_size > 0) settings.batch = fixed_size;

  const auto training = data.training.source(graph, settings.augmentation);
  const auto validation = data.validation ? data.validation->source(graph) : nullptr;
  const ChosenLosses losses = choose_losses(graph, *training, data.all.task(), settings.loss);
  const TrainerOptions options = trainer_options(settings, graph, model.head, losses.losses);
  Report report = {
      .title = "Training of " + settings.file,
      .facts = {{"Started from", settings.model},
                {"Data",
                 join_text(
                     settings.data.path, ": ", counted(training->size(), "example"),
                     validation ? ", and " + grouped(validation->size()) + " to validate" : "")},
                {"Parameters", join_text(grouped(graph.num_trained_parameters()), " of ",
                                         grouped(graph.num_parameters()), " are trained")},
                {"Method", join_text(list_of(losses.names), ", AdamW at a rate of up to ",
                                     rounded(options.updater.learning_rate(), 2), ", batches of ",
                                     settings.batch, ", seed ", options.seed)}},
      .subject = validation ? "validation examples" : "training examples"};
  if (cluster.size > 1) report.facts.push_back({"Ranks", describe_ranks(settings.batch)});
  if (!settings.quiet) std::cerr << aligned({report.facts});

  Trainer trainer(graph, options);
  settings.session.selection = join_text(training->size(), " examples, seed ", options.seed);
  // The batches of such a model depend on the number of ranks.
  if (fixed_size > 0 && cluster.size > 1)
    settings.session.selection += join_text(", ", cluster.size, " ranks");
  require_same_method(losses.names, settings.augmentation);
  Session session(trainer, settings.session);
  const FitResult result = fit(session, settings, fixed_size, *training, validation.get());
  if (result.end == FitResult::End::StoppedEarly) {
    note("stopped early, and kept the weights of the best epoch");
  }
  // What the flags froze was for this run alone.
  model.graph.set_weights(trainer.graph().weights());
  save_or_rescue(model.graph, settings, session);
  if (cluster.rank > 0) return;

  if (validation || !settings.report.empty()) {
    report.findings = measure(
        model.graph, validation ? *validation : *data.training.source(graph), data.all.task(),
        {.batch_size = fixed_size > 0 ? fixed_batch(graph) : settings.batch,
         .id_title = id_title(data.all.kind(), settings.data.options().id_column),
         .shows_progress = !settings.quiet});
  }
  for (const Findings& findings : report.findings) {
    std::cout << printable(join_text(report.findings.size() > 1 ? findings.output + ": " : "",
                                     findings.measures[0].title, ' ', findings.measures[0].text(),
                                     " on ", grouped(findings.examples), ' ', report.subject))
              << '\n';
  }
  report.losses = session.losses();
  if (!settings.report.empty()) save_report(settings.report, report);
  settings.data.reading.finish();
}

}  // namespace

Command train_command() {
  const auto settings = std::make_shared<Settings>();
  Command command = {
      .name = "train",
      .summary = "Train or fine-tune a model",
      .example = "weft train resnet18.onnx --data photos -o pets.onnx --epochs 3",
      .options = {model_argument(&settings->model),
                  {"-o", "OUT", &settings->file, "A name that ends in .weft or .onnx", kRequired}},
      .run = [settings] { train(*settings); }};
  settings->data.attach(command);
  command.add_group(
      "Training",
      {{"--epochs", "N", &settings->epochs, "Passes over the data (default: 10)"},
       {"--batch", "N", &settings->batch, "Examples per step, over all ranks (default: 32)"},
       {"--rate,--lr", "X", &settings->rate,
        "The highest learning rate (default: 0.003, or 0.0001 for large models)"},
       {"--weight-decay", "X", &settings->weight_decay, "AdamW's (default: 0.01)"},
       {"--loss", "NAME", &settings->loss,
        "cross-entropy, binary, mse, mae or huber (default: told from the labels)"},
       {"--seed", "N", &settings->seed, "Of the order, the split and a new head (default: 0)"},
       {"--validation", "SHARE|DATA", &settings->validation,
        "Hold out this share, such as 0.1, or validate on other data"},
       {"--patience", "N", &settings->patience,
        "Stop after N epochs without a lower validation loss, and keep the best"},
       {"--flip", "", &settings->augmentation.flip, "Mirror half of the pictures"},
       {"--random-crop", "", &settings->augmentation.crop, "Crop anywhere, not at the centre"},
       {"--shift", "N", &settings->augmentation.shift, "Move pictures by up to N pixels"},
       {"--checkpoint", "FILE", &settings->session.checkpoint,
        "Write it after every epoch, and on Ctrl-C (default then: OUT.checkpoint)"},
       {"--resume", "FILE", &settings->session.resume, "Go on from this checkpoint"},
       {"--report", "FILE.html", &settings->report, "Write a page with loss curves and metrics"},
       {"-q,--quiet", "", &settings->quiet, "Show no progress"}});
  command.add_group(
      "Fine-tuning",
      {{"--new-head", "", &settings->adaptation.new_head,
        "Replace the last linear layer by one for the data's classes or target"},
       {"--features", "NAME", &settings->adaptation.features, "Put a new head on this tensor"},
       {"--head-only", "", &settings->head_only, "Freeze all but the new head"},
       {"--freeze", "PATTERN", &settings->frozen,
        "Keep these vertices' weights; * stands for any text; may be repeated"},
       {"--unfreeze", "PATTERN", &settings->thawed, "Train these after all; may be repeated"}});
  attach_column_flags(command, settings->adaptation.columns);
  settings->compute.attach(command);
  settings->metadata.attach(command);
  return command;
}

}  // namespace weft::cli
