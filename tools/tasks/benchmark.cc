#include "weft/tools/tasks/benchmark.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <memory>

#include "weft/core/system/threads.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/lowering.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/runtime/profile.h"
#include "weft/graph/training/trainer.h"
#include "weft/graph/wiring.h"
#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/loading.h"
#include "weft/tools/tasks/random_batch.h"

namespace weft::tasks {
namespace {

constexpr int64_t kInferenceBatch = 1;
constexpr int64_t kTrainingBatch = 32;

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

void time_calls(const std::function<void()>& call, double seconds, Timing& timing) {
  const auto timed = [&] {
    const Stopwatch watch;
    call();
    return watch.milliseconds();
  };
  timing.first_call_ms = timed();
  for (const Stopwatch warm_up; warm_up.milliseconds() < 100 * seconds;) call();
  std::vector<double> times;
  for (const Stopwatch all; times.empty() || all.milliseconds() < 1000 * seconds;) {
    times.push_back(timed());
  }
  std::ranges::sort(times);
  timing.calls = std::ssize(times);
  timing.min_ms = times.front();
  timing.median_ms = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  timing.p99_ms = times[(times.size() * 99 + 99) / 100 - 1];
  timing.peak_rss_mb = peak_memory();
}

/// One call of a model or a trainer, on its inputs.
using Subject = std::function<void()>;

/// Returns `make()`, whose time counts as loading.
auto set_up(Timing& timing, const auto& make) {
  const Stopwatch watch;
  auto made = make();
  timing.load_ms += watch.milliseconds();
  return made;
}

Subject training_subject(ComputationGraph graph, const Shapes& shapes,
                         const CompileOptions& compile, Timing& timing) {
  graph = graph.with_outputs({graph.outputs()[0].name});
  if (graph.num_parameters() == 0) throw InvalidArgument("the model has no parameters to train");
  graph.unfreeze();
  graph.hold_statistics("*", false);
  Batch batch;
  batch.inputs = random_inputs(graph, shapes);
  batch.labels.set(graph.outputs()[0].name, random_labels(graph, batch.inputs));
  timing.trained_parameters = graph.num_trained_parameters();

  const Loss loss = internal::width_of(graph, graph.outputs()[0].name) == 1
                        ? Loss(BinaryCrossEntropy{})
                        : CrossEntropy{};
  const auto trainer = set_up(timing, [&] {
    return std::make_shared<Trainer>(
        graph, TrainerOptions{.loss = loss, .updater = AdamW{}, .compile = compile});
  });
  return [=] { trainer->step(batch); };
}

Subject inference_subject(const ComputationGraph& graph, const Shapes& shapes,
                          const CompileOptions& compile, Timing& timing) {
  const NamedTensors inputs = random_inputs(graph, shapes);
  const Model model = set_up(timing, [&] { return Model(graph, {.compile = compile}); });
  return [=] { model.run(inputs); };
}

/// Calls of its own, so that reading the clock does not slow the timed ones.
std::vector<Timing::Step> profile(const Subject& subject, const ComputationGraph& graph,
                                  double seconds) {
  internal::Profile steps;
  int64_t calls = 0;
  for (const Stopwatch all; calls == 0 || all.milliseconds() < 1000 * seconds; ++calls) {
    subject();
  }
  std::map<std::string, const GraphNode*> nodes;
  for (const GraphNode& node : graph.nodes()) nodes[internal::describe(node)] = &node;
  std::vector<Timing::Step> list;
  for (size_t i = 0; const auto& [op, origin, implementation] : steps.summary.steps) {
    const GraphNode* node = nodes[origin];
    list.push_back({node != nullptr ? node->name : origin,
                    node != nullptr ? node->vertex.type() : "", op, implementation,
                    1000 * steps.seconds.at(i++) / calls});
  }
  return list;
}

/// Says which sizes were assumed, if the error may be due to that.
void blame_assumed_sizes(InvalidArgument& error, const ComputationGraph& graph, const Shapes& given,
                         const Shapes& shapes) {
  const auto is_assumed = [&](const NamedType& input) {
    const Sizes& sizes = input.type.sizes;
    return !given.contains(input.name) && sizes.size() > 1 &&
           !std::all_of(sizes.begin() + 1, sizes.end(), std::mem_fn(&Size::is_number));
  };
  const auto open = std::ranges::find_if(graph.inputs(), is_assumed);
  if (open == graph.inputs().end()) return;
  error.add_context(join_text("with ", shapes.at(open->name), " assumed for ",
                              internal::describe_all({*open}), ", which `.shapes` can change"));
}

Timing time_shapes(const ComputationGraph& graph, const Shapes& shapes,
                   const BenchmarkOptions& options, Timing timing) {
  for (const auto& [name, type] : graph.inputs()) {
    const Shape& shape = shapes.at(name);
    timing.inputs.push_back({name, {type.dtype, Sizes(shape.begin(), shape.end())}});
  }
  const Subject subject = options.train ? training_subject(graph, shapes, options.compile, timing)
                                        : inference_subject(graph, shapes, options.compile, timing);
  time_calls(subject, options.seconds, timing);
  if (options.profile) timing.profile = profile(subject, graph, options.seconds);
  return timing;
}

}  // namespace

Timing benchmark(const std::filesystem::path& model, const BenchmarkOptions& options) {
  const Stopwatch loading;
  ComputationGraph graph = load_model(
      model, {.shapes = options.shapes, .ignore_training_mode = options.ignore_training_mode});
  Timing timing = {.threads = num_threads(),
                   .precision = internal::usable_precision(options.compile.precision),
                   .load_ms = loading.milliseconds()};
  const Shapes& given = options.shapes;
  const auto has_rows = [](const auto& one) { return one.second.rank() > 0 && one.second[0] > 1; };
  if (given.empty() ? options.train : std::ranges::any_of(given, has_rows))
    try_lift(graph, timing.notes);
  // A table of positions may be shorter than the usual sequence.
  const int64_t batch = options.train ? kTrainingBatch : kInferenceBatch;
  for (int64_t steps = 128;; steps /= 2) {
    const Shapes shapes = complete_shapes(graph, given, batch, steps);
    try {
      return time_shapes(graph, shapes, options, timing);
    } catch (const OutOfRange&) {
      if (steps == 1 || shapes == complete_shapes(graph, given, batch, steps / 2)) throw;
    } catch (InvalidArgument& error) {
      blame_assumed_sizes(error, graph, given, shapes);
      throw;
    }
  }
}

}  // namespace weft::tasks
