// weft bench: times a model's inference or training step on made-up data.
#include <algorithm>
#include <chrono>
#include <fstream>
#include <memory>

#include "tools/cli/command.h"
#include "tools/cli/json.h"
#include "tools/cli/random_batch.h"
#include "tools/cli/text.h"
#include "weft/core/threads.h"
#include "weft/graph/model.h"
#include "weft/serialization/model_file.h"

namespace weft::cli {
namespace {

constexpr int64_t kInferenceBatch = 1;
constexpr int64_t kTrainingBatch = 32;

struct Settings {
  std::string model;
  std::vector<std::string> shapes;
  bool train = false;
  double seconds = 2;
  bool json = false;
  ComputeSettings compute;
};

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// In MiB. getrusage would also count the program that started this one.
double peak_memory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kibibytes = 0;
  if (!(status >> kibibytes)) throw IoError("cannot read the peak memory from /proc/self/status");
  return kibibytes / 1024;
}

void time_calls(const std::function<void()>& call, double seconds, Json& report) {
  const auto timed = [&] {
    const Stopwatch watch;
    call();
    return watch.milliseconds();
  };
  report["first_call_ms"] = timed();
  for (const Stopwatch warm_up; warm_up.milliseconds() < 100 * seconds;) call();
  std::vector<double> times;
  for (const Stopwatch all; times.empty() || all.milliseconds() < 1000 * seconds;) {
    times.push_back(timed());
  }
  std::ranges::sort(times);
  report["calls"] = times.size();
  report["min_ms"] = times.front();
  report["median_ms"] = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  report["p99_ms"] = times[(times.size() * 99 + 99) / 100 - 1];
  report["peak_rss_mb"] = peak_memory();
}

void time_training(ComputationGraph graph, const NamedTensors& all_inputs, double seconds,
                   Json& report) {
  graph = graph.with_outputs({graph.outputs()[0].name});
  if (graph.num_parameters() == 0) throw InvalidArgument("the model has no parameters to train");
  graph.unfreeze();
  graph.hold_statistics("*", false);
  Batch batch;
  for (const NamedType& input : graph.inputs()) {
    batch.inputs.set(input.name, all_inputs.at(input.name));
  }
  batch.labels.set(graph.outputs()[0].name, random_labels(graph, batch.inputs));
  report["trained_parameters"] = graph.num_trained_parameters();

  const Stopwatch setting_up;
  Trainer trainer(graph, {.loss = CrossEntropy{}, .updater = AdamW{}});
  report["load_ms"] = report["load_ms"].get<double>() + setting_up.milliseconds();
  time_calls([&] { trainer.step(batch); }, seconds, report);
}

void time_inference(const ComputationGraph& graph, const NamedTensors& inputs, double seconds,
                    Json& report) {
  const Stopwatch setting_up;
  const Model model(graph);
  report["load_ms"] = report["load_ms"].get<double>() + setting_up.milliseconds();
  time_calls([&] { model.run(inputs); }, seconds, report);
}

void print_text(const Json& report, const NamedTensors& inputs) {
  const auto time = [&](const char* key) { return fixed(report[key].get<double>(), 3) + " ms"; };
  std::vector<Row> rows = {{"timed", report["mode"].get<std::string>()},
                           {"threads", report["threads"].dump()}};
  for (const auto& [name, tensor] : inputs)
    rows.push_back({"input", name + " " + describe(tensor)});
  if (report.contains("trained_parameters")) {
    rows.push_back({"parameters", report["trained_parameters"].dump()});
  }
  rows.push_back({"load", time("load_ms")});
  rows.push_back({"first call", time("first_call_ms")});
  rows.push_back({"median", time("median_ms") + " over " + report["calls"].dump() + " calls"});
  rows.push_back({"99th percentile", time("p99_ms")});
  rows.push_back({"peak memory", fixed(report["peak_rss_mb"].get<double>(), 1) + " MiB"});
  print_table(std::cout, rows);
}

void bench(const Settings& settings) {
  const Shapes shapes = parse_shapes(settings.shapes);
  const Stopwatch loading;
  const ComputationGraph graph = load(settings.model);
  const double load_time = loading.milliseconds();
  const NamedTensors inputs =
      random_inputs(graph, shapes, settings.train ? kTrainingBatch : kInferenceBatch);

  Json report = {{"mode", settings.train ? "training" : "inference"},
                 {"threads", num_threads()},
                 {"precision", settings.compute.precision},
                 {"shapes", Json::object()},
                 {"load_ms", load_time}};
  for (const auto& [name, tensor] : inputs) {
    report["shapes"][name] = std::vector<int64_t>(tensor.shape().begin(), tensor.shape().end());
  }
  if (settings.train) {
    time_training(graph, inputs, settings.seconds, report);
  } else {
    time_inference(graph, inputs, settings.seconds, report);
  }
  settings.json ? print_json(report) : print_text(report, inputs);
}

}  // namespace

Command bench_command() {
  const auto settings = std::make_shared<Settings>();
  Command command = {
      .name = "bench",
      .summary = "Time a model on random inputs",
      .example = "weft bench fashion.weft --shape image=64,1,28,28 --train",
      .options = {{"MODEL", "", &settings->model, "A .weft file"},
                  {"--shape", "NAME=1,3,224,224", &settings->shapes,
                   "An input's sizes (default: a batch of 1, or of 32 with --train)"},
                  {"--train", "", &settings->train,
                   "Time training steps: cross-entropy and AdamW on every weight"},
                  {"--seconds", "S", &settings->seconds, "How long to measure (default: 2)"},
                  {"--json", "", &settings->json, "Print one JSON object"}},
      .run = [settings] { bench(*settings); }};
  settings->compute.attach(command);
  return command;
}

}  // namespace weft::cli
