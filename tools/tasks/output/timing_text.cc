// A benchmark's result as tables and as JSON.
#include <algorithm>
#include <map>

#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"
#include "weft/tools/tasks/benchmark.h"
#include "weft/tools/tasks/output/json.h"

namespace weft::tasks {
namespace {

const char* mode_of(const Timing& timing) {
  return timing.trained_parameters ? "training" : "inference";
}

/// The vertices from the slowest on, each with its kernels.
text::Table profile_table(const std::vector<Timing::Step>& steps) {
  constexpr size_t kLongestOp = 48;
  struct Total {
    double ms = 0;
    std::vector<Timing::Step> steps;
  };
  std::map<std::string, Total> by_vertex;
  double all_ms = 0;
  for (const Timing::Step& step : steps) {
    by_vertex[step.vertex].ms += step.ms;
    by_vertex[step.vertex].steps.push_back(step);
    all_ms += step.ms;
  }
  std::multimap<double, std::string, std::greater<>> slowest;
  for (const auto& [name, total] : by_vertex) slowest.emplace(total.ms, name);

  text::Table table = {{{"vertex", "share", "ms", "kernel ms", "kernel", "op"}}, 1, 4};
  for (const auto& [ms, name] : slowest) {
    text::Row row = {name.empty() ? "the whole step" : name, text::percent(ms / all_ms),
                     text::fixed(ms, 4)};
    for (const Timing::Step& step : by_vertex[name].steps) {
      const std::string& op = step.op;
      row.insert(row.end(), {text::fixed(step.ms, 4), step.kernel,
                             op.size() > kLongestOp ? op.substr(0, kLongestOp) + "..." : op});
      table.rows.push_back(std::exchange(row, text::Row(3)));
    }
  }
  return table;
}

}  // namespace

std::string to_string(const Timing& timing) {
  const auto time = [](double ms) { return text::fixed(ms, 3) + " ms"; };
  std::vector<text::Row> rows = {{"timed", mode_of(timing)},
                                 {"threads", join_text(timing.threads)}};
  for (const auto& [name, type] : timing.inputs)
    rows.push_back({"input", join_text(name, ' ', type)});
  if (timing.trained_parameters)
    rows.push_back({"parameters", join_text(*timing.trained_parameters)});
  rows.push_back({"load", time(timing.load_ms)});
  rows.push_back({"first call", time(timing.first_call_ms)});
  rows.push_back({"median", join_text(time(timing.median_ms), " over ", timing.calls, " calls")});
  rows.push_back({"99th percentile", time(timing.p99_ms)});
  rows.push_back({"peak memory", text::fixed(timing.peak_rss_mb, 1) + " MiB"});
  return text::aligned({rows}) +
         (timing.profile ? '\n' + text::aligned(profile_table(*timing.profile)) : "");
}

std::string to_json(const Timing& timing) {
  Shapes shapes;
  for (const auto& [name, type] : timing.inputs) shapes[name] = type.shape();
  Json json = {{"mode", mode_of(timing)},
               {"threads", timing.threads},
               {"precision", timing.precision == Precision::F32 ? "f32" : "bf16"},
               {"shapes", shapes_json(shapes)},
               {"load_ms", timing.load_ms},
               {"first_call_ms", timing.first_call_ms},
               {"calls", timing.calls},
               {"min_ms", timing.min_ms},
               {"median_ms", timing.median_ms},
               {"p99_ms", timing.p99_ms},
               {"peak_rss_mb", timing.peak_rss_mb}};
  if (timing.trained_parameters) json["trained_parameters"] = *timing.trained_parameters;
  if (timing.profile) {
    Json& steps = json["profile"] = Json::array();
    for (const auto& [vertex, type, op, kernel, ms] : *timing.profile) {
      steps.push_back(
          {{"vertex", vertex}, {"type", type}, {"op", op}, {"kernel", kernel}, {"ms", ms}});
    }
  }
  return json_document(json);
}

}  // namespace weft::tasks
