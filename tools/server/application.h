// Application: all that the server does with a request, once it has arrived.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "tools/server/metrics.h"
#include "tools/server/routes.h"

namespace weft::server {

struct Policy {
  /// Whether the server listens on loopback.
  bool is_local = true;
  /// If there is one, requests must bear it.
  std::string token;
  /// The most requests that compute or wait to.
  int64_t max_queue = 128;
};

/// Any number of threads may use one.
class Application {
 public:
  Application(Served model, Policy policy);

  /// Requests that have begun end with the model that they had.
  void replace(tasks::Service service);
  Metrics& metrics() { return metrics_; }

  /// One request, from its headers until its reply is sent.
  class Exchange {
   public:
    explicit Exchange(Application& application) : application_(application) {}
    ~Exchange();
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;

    /// The reply to one that the headers alone show to be refused.
    std::optional<Reply> screen(const Request& request);
    /// Makes room for more of the body. Throws Refusal if there is none.
    void receive(size_t bytes);
    /// For one that has passed `screen`.
    Reply answer(const Request& request);
    Reply fail(const std::exception& error, std::string_view path);
    /// Its reply was not sent, and so does not count.
    void forget() { status_ = 0; }

   private:
    Application& application_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    const Route* route_ = nullptr;
    size_t bytes_ = 0;
    bool is_queued_ = false;
    int status_ = 0;
  };

 private:
  std::shared_ptr<const Served> model() const;

  const Policy policy_;
  Metrics metrics_;
  std::atomic<int64_t> queued_ = 0;
  std::atomic<size_t> held_bytes_ = 0;
  mutable std::mutex mutex_;
  std::shared_ptr<const Served> model_;
};

}  // namespace weft::server
