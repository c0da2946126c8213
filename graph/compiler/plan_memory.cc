#include <algorithm>
#include <map>
#include <set>

#include "weft/graph/compiler/internal/schedule.h"

namespace weft::internal {
namespace {

constexpr int64_t kAlignment = 64;

/// Hands out ranges of a block that grows as it must, taking the tightest gap that fits.
class Arena {
 public:
  int64_t allocate(int64_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) return grow(bytes);
    const auto [offset, length] = *best;
    gaps_.erase(best);
    if (length > bytes) gaps_.emplace(offset + bytes, length - bytes);
    return offset;
  }

  void release(int64_t offset, int64_t bytes) {
    auto gap = gaps_.emplace(offset, bytes).first;
    if (gap != gaps_.begin() && end_of(std::prev(gap)) == offset) --gap;
    for (auto next = std::next(gap); next != gaps_.end() && end_of(gap) == next->first;) {
      gap->second += next->second;
      next = gaps_.erase(next);
    }
  }

  int64_t size() const { return size_; }

 private:
  using Gaps = std::map<int64_t, int64_t>;

  static int64_t end_of(Gaps::iterator gap) { return gap->first + gap->second; }

  int64_t grow(int64_t bytes) {
    int64_t offset = size_;
    if (!gaps_.empty() && end_of(std::prev(gaps_.end())) == size_) {
      offset = gaps_.extract(std::prev(gaps_.end())).key();
    }
    size_ = offset + bytes;
    return offset;
  }

  /// Lengths by offset.
  Gaps gaps_;
  int64_t size_ = 0;
};

class MemoryPlanner {
 public:
  explicit MemoryPlanner(KernelSchedule schedule)
      : schedule_(std::move(schedule)), lives_(schedule_.buffers.size()), homes_(lives_.size()) {
    for (size_t index = 0; index < schedule_.steps.size(); ++index) {
      if (schedule_.steps[index].is_guard) last_guard_ = index;
      for (const Plan::Address& address : schedule_.steps[index].step.addresses) {
        lives_[address.block].push_back(index);
      }
    }
    for (size_t buffer = 0; buffer < homes_.size(); ++buffer) {
      if (const auto block = schedule_.buffers[buffer].block) homes_[buffer] = {*block};
    }
  }

  Plan run(bool reuse) {
    Plan plan = std::move(schedule_.plan);
    arena_block_ = plan.inputs.size() + plan.outputs.size() + plan.constants.size();
    std::vector<bool> elided(schedule_.steps.size());
    for (size_t index = 0; reuse && index < elided.size(); ++index) {
      elided[index] = try_write_directly(index, plan.inputs.size());
    }
    for (size_t index = 0; index < elided.size(); ++index) {
      if (!elided[index]) plan.steps.push_back(place_step(index, reuse));
    }
    plan.arena_bytes = arena_.size();
    return plan;
  }

 private:
  int64_t bytes_of(size_t buffer) const {
    return (schedule_.buffers[buffer].bytes + kAlignment - 1) / kAlignment * kAlignment;
  }

  /// Calls `visit(result buffer, input buffer)` for each pair that may share memory.
  template <typename Visit>
  void for_each_in_place(size_t index, const Visit& visit) const {
    const KernelSchedule::Step& scheduled = schedule_.steps[index];
    const std::vector<Plan::Address>& addresses = scheduled.step.addresses;
    for (const auto [result, input] : scheduled.in_place) {
      visit(addresses[scheduled.step.num_inputs + result].block, addresses[input].block);
    }
  }

  /// Tries to have the source of a final copy computed straight into its destination.
  bool try_write_directly(size_t copy, size_t num_inputs) {
    if (!schedule_.steps[copy].is_plain_copy) return false;
    const size_t source = schedule_.steps[copy].step.addresses[0].block;
    const size_t target = schedule_.steps[copy].step.addresses[1].block;
    if (homes_[source] || !homes_[target]) return false;

    if (homes_[target]->block < num_inputs) {
      // It replaces an input, whose old value must survive the guards and its own readers.
      const size_t maker = lives_[source].front();
      const std::vector<size_t>& uses = lives_[target];
      bool is_free = uses.size() == 1 || uses.end()[-2] < maker;
      for_each_in_place(maker, [&](size_t result, size_t input) {
        is_free = is_free || (result == source && input == target && uses.end()[-2] == maker);
      });
      if (!is_free || (last_guard_ && maker < *last_guard_)) return false;
    }
    homes_[source] = homes_[target];
    return true;
  }

  Plan::Step place_step(size_t index, bool reuse) {
    const auto dies_here = [&](size_t buffer) {
      return reuse && owns_.contains(buffer) && lives_[buffer].back() == index;
    };
    for_each_in_place(index, [&](size_t result, size_t input) {
      if (homes_[result] || !dies_here(input)) return;
      homes_[result] = homes_[input];
      owns_.erase(input);
      owns_.insert(result);
    });

    Plan::Step step = std::move(schedule_.steps[index].step);
    for (const Plan::Address& address : step.addresses) {
      if (homes_[address.block]) continue;
      const int64_t bytes = bytes_of(address.block);
      homes_[address.block] = {arena_block_, bytes == 0 ? 0 : arena_.allocate(bytes)};
      if (bytes > 0) owns_.insert(address.block);
    }
    for (Plan::Address& address : step.addresses) {
      const Plan::Address home = *homes_[address.block];
      if (dies_here(address.block)) {
        arena_.release(home.offset, bytes_of(address.block));
        owns_.erase(address.block);
      }
      address = {home.block, home.offset + address.offset};
    }
    return step;
  }

  KernelSchedule schedule_;
  /// By buffer: the steps that touch it, in order, and where it lies once that is decided.
  std::vector<std::vector<size_t>> lives_;
  std::vector<std::optional<Plan::Address>> homes_;
  /// The buffers that hold a range of the arena now.
  std::set<size_t> owns_;
  std::optional<size_t> last_guard_;
  Arena arena_;
  size_t arena_block_ = 0;
};

}  // namespace

Plan plan_memory(KernelSchedule schedule, bool reuse) {
  return MemoryPlanner(std::move(schedule)).run(reuse);
}

}  // namespace weft::internal
