#include "tools/server/metrics.h"

#include <fstream>

#include <unistd.h>

namespace weft::server {
namespace {

int64_t resident_bytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * ::sysconf(_SC_PAGESIZE);
}

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return join_text("# HELP ", name, ' ', help, "\n# TYPE ", name, ' ', type, '\n');
}

std::string single(std::string_view name, int64_t value, std::string_view help) {
  return join_text(heading(name, name.ends_with("_total") ? "counter" : "gauge", help), name, ' ',
                   value, '\n');
}

}  // namespace

void Metrics::count_request(std::string_view endpoint, int status, double seconds) {
  const std::lock_guard lock(mutex_);
  Endpoint& counts = endpoints_[std::string(endpoint)];
  ++counts.statuses[status];
  ++counts.count;
  counts.seconds += seconds;
  for (size_t i = 0; i < kBounds.size(); ++i) counts.within[i] += seconds <= kBounds[i] ? 1 : 0;
}

void Metrics::count_reload(const tasks::Service::Counts& before) {
  const std::lock_guard lock(mutex_);
  ++reloads_;
  earlier_ = {earlier_.calls + before.calls, earlier_.batches + before.batches};
}

void Metrics::count_failed_reload() {
  const std::lock_guard lock(mutex_);
  ++failed_reloads_;
}

std::string Metrics::report(const tasks::Service::Counts& current, int64_t in_progress) const {
  const std::lock_guard lock(mutex_);
  std::string statuses = heading("weft_requests_total", "counter", "Requests that were answered.");
  std::string times = heading("weft_request_seconds", "histogram",
                              "From a request's headers to the end of its reply.");
  for (const auto& [endpoint, counts] : endpoints_) {
    const std::string label = join_text("{endpoint=\"", endpoint, '"');
    for (const auto& [status, count] : counts.statuses)
      statuses +=
          join_text("weft_requests_total", label, ",status=\"", status, "\"} ", count, '\n');
    const auto add = [&](std::string_view part, std::string_view bound, const auto& value) {
      times += join_text("weft_request_seconds_", part, label,
                         bound.empty() ? "" : join_text(",le=\"", bound, '"'), "} ", value, '\n');
    };
    for (size_t i = 0; i < kBounds.size(); ++i)
      add("bucket", join_text(kBounds[i]), counts.within[i]);
    add("bucket", "+Inf", counts.count);
    add("sum", "", counts.seconds);
    add("count", "", counts.count);
  }
  return join_text(
      statuses, times,
      single("weft_requests_in_progress", in_progress, "Requests that compute or wait to."),
      single("weft_calls_total", earlier_.calls + current.calls, "Calls of the model."),
      single("weft_batches_total", earlier_.batches + current.batches,
             "Batches that the calls were joined into."),
      single("weft_reloads_total", reloads_, "Replaced models that were loaded."),
      single("weft_failed_reloads_total", failed_reloads_,
             "Replaced models that could not be loaded."),
      single("process_resident_memory_bytes", resident_bytes(), "Resident memory."));
}

}  // namespace weft::server
