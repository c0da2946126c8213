// weft bench: times a model's inference or training step on made-up data.
#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <memory>

#include "tools/cli/command.h"
#include "tools/cli/models/batching.h"
#include "tools/cli/models/random_batch.h"
#include "tools/cli/models/structure.h"
#include "tools/cli/output/json.h"
#include "tools/cli/output/text.h"
#include "tools/cli/precision.h"
#include "weft/core/system/threads.h"
#include "weft/graph/lowering.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/runtime/profile.h"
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
  bool profile = false;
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

/// A model or a trainer with its inputs.
struct Subject {
  std::function<void()> call;
  std::function<PlanSummary()> explain;
};

/// Returns `make()`, whose time counts as loading.
auto set_up(Json& report, const auto& make) {
  const Stopwatch watch;
  auto made = make();
  report["load_ms"] = report["load_ms"].get<double>() + watch.milliseconds();
  return made;
}

Subject training(ComputationGraph graph, const Shapes& shapes, Json& report) {
  graph = graph.with_outputs({graph.outputs()[0].name});
  if (graph.num_parameters() == 0) throw InvalidArgument("the model has no parameters to train");
  graph.unfreeze();
  graph.hold_statistics("*", false);
  Batch batch;
  batch.inputs = random_inputs(graph, shapes);
  batch.labels.set(graph.outputs()[0].name, random_labels(graph, batch.inputs));
  report["trained_parameters"] = graph.num_trained_parameters();

  const Loss loss =
      width_of(graph, graph.outputs()[0].name) == 1 ? Loss(BinaryCrossEntropy{}) : CrossEntropy{};
  const auto trainer = set_up(report, [&] {
    return std::make_shared<Trainer>(
        graph, TrainerOptions{.loss = loss, .updater = AdamW{}, .compile = compile_options()});
  });
  return {[=] { trainer->step(batch); }, [=] { return trainer->explain(batch); }};
}

Subject inference(const ComputationGraph& graph, const Shapes& shapes, Json& report) {
  const NamedTensors inputs = random_inputs(graph, shapes);
  const Model model = set_up(report, [&] { return Model(graph, {.compile = compile_options()}); });
  return {[=] { model.run(inputs); }, [=] { return model.explain(inputs); }};
}

/// Calls of its own, so that reading the clock does not slow the timed ones.
Json profile(const Subject& subject, const ComputationGraph& graph, double seconds) {
  const PlanSummary plan = subject.explain();
  internal::Profile steps;
  int64_t calls = 0;
  for (const Stopwatch all; calls == 0 || all.milliseconds() < 1000 * seconds; ++calls) {
    subject.call();
  }
  std::map<std::string, const GraphNode*> nodes;
  for (const GraphNode& node : graph.nodes()) nodes[internal::describe(node)] = &node;
  Json list = Json::array();
  for (size_t i = 0; const auto& [op, origin, implementation] : plan.steps) {
    const GraphNode* node = nodes[origin];
    list.push_back({{"vertex", node != nullptr ? node->name : origin},
                    {"type", node != nullptr ? node->vertex.type() : ""},
                    {"op", op},
                    {"kernel", implementation},
                    {"ms", 1000 * steps.seconds.at(i++) / calls}});
  }
  return list;
}

/// The vertices from the slowest on, each with its kernels.
void print_profile(const Json& steps) {
  constexpr size_t kLongestOp = 48;
  struct Vertex {
    double time = 0;
    std::vector<const Json*> steps;
  };
  std::map<std::string, Vertex> by_name;
  double total = 0;
  for (const Json& step : steps) {
    Vertex& vertex = by_name[step["vertex"].get<std::string>()];
    vertex.time += step["ms"].get<double>();
    vertex.steps.push_back(&step);
    total += step["ms"].get<double>();
  }
  std::vector<std::pair<std::string, Vertex>> vertices(by_name.begin(), by_name.end());
  std::ranges::stable_sort(vertices, std::greater(), [](const auto& v) { return v.second.time; });

  Table table = {{{"vertex", "share", "ms", "kernel ms", "kernel", "op"}}, 1, 4};
  for (const auto& [name, vertex] : vertices) {
    Row row = {name.empty() ? "the whole step" : name, percent(vertex.time / total),
               fixed(vertex.time, 4)};
    for (const Json* step : vertex.steps) {
      const auto op = step->at("op").get<std::string>();
      row.insert(row.end(),
                 {fixed(step->at("ms").get<double>(), 4), step->at("kernel").get<std::string>(),
                  op.size() > kLongestOp ? op.substr(0, kLongestOp) + "..." : op});
      table.rows.push_back(std::exchange(row, Row(3)));
    }
  }
  std::cout << '\n';
  std::cout << aligned(table);
}

void print_text(const Json& report, const ComputationGraph& graph, const Shapes& shapes) {
  const auto time = [&](const char* key) { return fixed(report[key].get<double>(), 3) + " ms"; };
  std::vector<Row> rows = {{"timed", report["mode"].get<std::string>()},
                           {"threads", report["threads"].dump()}};
  for (const auto& [name, type] : graph.inputs()) {
    rows.push_back({"input", join_text(name, ' ', type.dtype, shapes.at(name))});
  }
  if (report.contains("trained_parameters")) {
    rows.push_back({"parameters", report["trained_parameters"].dump()});
  }
  rows.push_back({"load", time("load_ms")});
  rows.push_back({"first call", time("first_call_ms")});
  rows.push_back({"median", time("median_ms") + " over " + report["calls"].dump() + " calls"});
  rows.push_back({"99th percentile", time("p99_ms")});
  rows.push_back({"peak memory", fixed(report["peak_rss_mb"].get<double>(), 1) + " MiB"});
  std::cout << aligned({rows});
  if (report.contains("profile")) print_profile(report["profile"]);
}

void bench(const Settings& settings) {
  const Shapes given = parse_shapes(settings.shapes);
  const Stopwatch loading;
  ComputationGraph graph = load(settings.model);
  const double load_time = loading.milliseconds();
  const auto has_rows = [](const auto& one) { return one.second[0] > 1; };
  if (given.empty() ? settings.train : std::ranges::any_of(given, has_rows)) try_lift(graph);
  const Shapes shapes =
      complete_shapes(graph, given, settings.train ? kTrainingBatch : kInferenceBatch);

  Json report = {{"mode", settings.train ? "training" : "inference"},
                 {"threads", num_threads()},
                 {"precision", settings.compute.precision},
                 {"shapes", shapes_json(shapes)},
                 {"load_ms", load_time}};
  try {
    const Subject subject =
        settings.train ? training(graph, shapes, report) : inference(graph, shapes, report);
    time_calls(subject.call, settings.seconds, report);
    if (settings.profile) report["profile"] = profile(subject, graph, settings.seconds);
  } catch (InvalidArgument& error) {
    const auto is_assumed = [&](const NamedType& input) {
      const Sizes& sizes = input.type.sizes;
      return !given.contains(input.name) && sizes.size() > 1 &&
             !std::all_of(sizes.begin() + 1, sizes.end(), std::mem_fn(&Size::is_number));
    };
    if (const auto open = std::ranges::find_if(graph.inputs(), is_assumed);
        open != graph.inputs().end()) {
      error.add_context(join_text("with ", shapes.at(open->name), " assumed for ",
                                  describe_all({*open}), ", which --shape ", open->name,
                                  "=SIZE,SIZE,... can change"));
    }
    throw;
  }
  settings.json ? print_json(report) : print_text(report, graph, shapes);
}

}  // namespace

Command bench_command() {
  const auto settings = std::make_shared<Settings>();
  Command command = {
      .name = "bench",
      .summary = "Time a model on made-up inputs",
      .example = "weft bench resnet18.onnx --shape image=8,3,224,224 --profile",
      .options = {model_argument(&settings->model),
                  {"--shape", "NAME=1,3,224,224", &settings->shapes,
                   "An input's sizes (default: a batch of 1, or of 32 with --train)"},
                  {"--train", "", &settings->train,
                   "Time training steps: cross-entropy and AdamW on every weight"},
                  {"--seconds", "S", &settings->seconds, "How long to measure (default: 2)"},
                  {"--profile", "", &settings->profile, "Add the time of each vertex and kernel"},
                  {"--json", "", &settings->json, "Print one JSON object"}},
      .run = [settings] { bench(*settings); }};
  settings->compute.attach(command);
  return command;
}

}  // namespace weft::cli
