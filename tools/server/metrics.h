// What the server has done, for Prometheus.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "weft/tools/tasks/service.h"

namespace weft::server {

/// Any number of threads may use one.
class Metrics {
 public:
  /// `endpoint` is a route's path, and never a client's text.
  void count_request(std::string_view endpoint, int status, double seconds);
  /// Keeps the counts of a model that was replaced.
  void count_reload(const tasks::Service::Counts& before);
  void count_failed_reload();

  std::string report(const tasks::Service::Counts& current, int64_t in_progress) const;

 private:
  static constexpr std::array kBounds = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                         0.5,   1.0,    2.5,   5.0,  10.0,  30.0, 60.0};

  struct Endpoint {
    std::map<int, int64_t> statuses;
    std::array<int64_t, kBounds.size()> within = {};
    int64_t count = 0;
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Endpoint> endpoints_;
  tasks::Service::Counts earlier_;
  int64_t reloads_ = 0;
  int64_t failed_reloads_ = 0;
};

}  // namespace weft::server
