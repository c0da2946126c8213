// Batcher: joins the calls of several threads into one.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "weft/tools/tasks/serving/turns.h"

namespace weft::tasks {

/// What the batchers of one model share.
struct Traffic {
  Turns turns;
  std::atomic<int64_t> calls = 0;
  std::atomic<int64_t> batches = 0;
};

/// It has no thread and never waits for company. A caller that finds no batch running runs one, of
/// all who have come meanwhile.
template <typename In, typename Out>
class Batcher {
 public:
  using Work = std::function<std::vector<Out>(const std::vector<const In*>&)>;

  Batcher(Traffic& traffic, Work work) : traffic_(traffic), work_(std::move(work)) {}

  /// Only inputs of one key are joined. `share` is how much of a batch this one fills.
  Out run(const In& input, std::string key, double share) {
    ++traffic_.calls;
    if (share >= 1) return run_alone(input);
    Call call = {&input, std::move(key), share};
    std::unique_lock lock(mutex_);
    waiting_.push_back(&call);
    call.wake.wait(lock, [&] { return call.is_done || (!is_running_ && waiting_[0] == &call); });
    if (!call.is_done) lead(lock);
    lock.unlock();
    // If the batch has failed, each caller finds out for itself whose fault that was.
    return call.result ? std::move(*call.result) : run_alone(input);
  }

 private:
  struct Call {
    const In* input;
    std::string key;
    double share;
    std::optional<Out> result;
    bool is_done = false;
    std::condition_variable wake;
  };

  Out run_alone(const In& input) { return std::move(run_together({&input})[0]); }

  std::vector<Out> run_together(const std::vector<const In*>& inputs) {
    const std::lock_guard turn(traffic_.turns);
    ++traffic_.batches;
    return work_(inputs);
  }

  void lead(std::unique_lock<std::mutex>& lock) {
    const std::string& key = waiting_[0]->key;
    std::vector<Call*> batch;
    std::vector<const In*> inputs;
    double filled = 0;
    std::erase_if(waiting_, [&](Call* call) {
      if (call->key != key || filled + call->share > 1) return false;
      filled += call->share;
      inputs.push_back(batch.emplace_back(call)->input);
      return true;
    });
    is_running_ = true;
    lock.unlock();
    std::vector<Out> results;
    try {
      results = run_together(inputs);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): see `run`.
    }
    lock.lock();
    for (size_t i = 0; i < batch.size(); ++i) {
      if (!results.empty()) batch[i]->result = std::move(results[i]);
      batch[i]->is_done = true;
      batch[i]->wake.notify_one();
    }
    is_running_ = false;
    if (!waiting_.empty()) waiting_[0]->wake.notify_one();
  }

  Traffic& traffic_;
  Work work_;
  std::mutex mutex_;
  std::vector<Call*> waiting_;
  bool is_running_ = false;
};

}  // namespace weft::tasks
