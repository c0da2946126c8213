#include <algorithm>

#include "weft/graph/compiler/arena.h"
#include "weft/graph/compiler/schedule.h"

namespace weft::internal {
namespace {

constexpr int64_t kAlignment = 64;

class MemoryPlanner {
 public:
  explicit MemoryPlanner(KernelSchedule schedule)
      : schedule_(std::move(schedule)),
        lives_(schedule_.buffers.size()),
        homes_(lives_.size()),
        holders_(lives_.size()) {
    for (size_t index = 0; index < schedule_.steps.size(); ++index) {
      if (schedule_.steps[index].is_guard) last_guard_ = index;
      for (const Plan::Address& address : schedule_.steps[index].step.addresses) {
        lives_[address.block].push_back(index);
      }
    }
    for (size_t buffer = 0; buffer < homes_.size(); ++buffer)
      homes_[buffer] = schedule_.buffers[buffer].block;
  }

  Plan run(bool reuse) {
    Plan plan = std::move(schedule_.plan);
    std::vector<bool> elided(schedule_.steps.size());
    for (size_t index = 0; reuse && index < elided.size(); ++index) {
      elided[index] = try_write_directly(index, plan.inputs.size());
    }
    for (size_t index = 0; index < elided.size(); ++index) {
      if (!elided[index]) find_holders(index, reuse);
    }
    plan.arena_bytes = pack_arena(blocks_);

    const size_t arena = plan.inputs.size() + plan.outputs.size() + plan.constants.size();
    for (size_t index = 0; index < elided.size(); ++index) {
      if (elided[index]) continue;
      Plan::Step& step = plan.steps.emplace_back(std::move(schedule_.steps[index].step));
      for (Plan::Address& address : step.addresses) {
        if (const std::optional<size_t> holder = holders_[address.block])
          address.offset += blocks_[*holder].offset;
        address.block = homes_[address.block].value_or(arena);
      }
    }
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

    if (*homes_[target] < num_inputs) {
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

  /// Gives each buffer that a step is the first to touch a block of the arena.
  void find_holders(size_t index, bool reuse) {
    const auto end_of = [&](size_t buffer) {
      return reuse ? lives_[buffer].back() : schedule_.steps.size();
    };
    std::vector<size_t> taken;
    for_each_in_place(index, [&](size_t result, size_t input) {
      if (homes_[result] || holders_[result] || !holders_[input] || end_of(input) != index ||
          std::ranges::count(taken, input) > 0) {
        return;
      }
      holders_[result] = holders_[taken.emplace_back(input)];
      blocks_[*holders_[result]].last = end_of(result);
    });
    for (const auto [buffer, offset] : schedule_.steps[index].step.addresses) {
      if (homes_[buffer] || holders_[buffer] || bytes_of(buffer) == 0) continue;
      holders_[buffer] = blocks_.size();
      blocks_.push_back({bytes_of(buffer), index, end_of(buffer)});
    }
  }

  KernelSchedule schedule_;
  // By buffer: the steps that touch it, in order; the plan's block that it is, if it lies outside
  // the arena; and otherwise which of `blocks_` holds it, unless it is empty.
  std::vector<std::vector<size_t>> lives_;
  std::vector<std::optional<size_t>> homes_;
  std::vector<std::optional<size_t>> holders_;
  std::vector<ArenaBlock> blocks_;
  std::optional<size_t> last_guard_;
};

}  // namespace

Plan plan_memory(KernelSchedule schedule, bool reuse) {
  return MemoryPlanner(std::move(schedule)).run(reuse);
}

}  // namespace weft::internal
