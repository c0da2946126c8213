#include "weft/graph/runtime/workspace.h"

#include <algorithm>
#include <chrono>

#include "weft/graph/runtime/profile.h"

namespace weft::internal {
namespace {

constexpr int64_t kMostSpareBytes = 256 << 20;

void run_timed(const Kernel& kernel, const KernelArguments& arguments, double& seconds) {
  const auto start = std::chrono::steady_clock::now();
  kernel.run(arguments);
  seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void Workspace::run(const Plan& plan, std::span<const void* const> externals,
                    std::span<const int64_t> row_numbers,
                    const std::function<void(size_t)>& after_step) {
  if (arena_.num_bytes() < plan.arena_bytes) {
    // An arena that has grown may grow again. Spare pages cost nothing until they are touched.
    const int64_t spare =
        arena_.num_bytes() > 0 ? std::min(plan.arena_bytes / 2, kMostSpareBytes) : 0;
    arena_ = {};  // Frees the old one first.
    arena_ = Tensor::uninitialized(DType::U8, {plan.arena_bytes + spare});
  }
  blocks_.clear();
  const auto add_block = [&](const void* block) {
    blocks_.push_back(static_cast<char*>(const_cast<void*>(block)));
  };
  for (const void* external : externals) add_block(external);
  for (const auto& constant : plan.constants) add_block(constant.get());
  add_block(arena_.data());

  Profile* const profile = Profile::active();
  double* const seconds = profile != nullptr ? profile->seconds_of(plan) : nullptr;
  for (const Plan::Step& step : plan.steps) {
    addresses_.clear();
    for (const auto [block, offset] : step.addresses) addresses_.push_back(blocks_[block] + offset);
    const std::span<void* const> tensors(addresses_.data(), addresses_.size() - 1);
    const KernelArguments arguments = {tensors.first(step.num_inputs),
                                       tensors.subspan(step.num_inputs), addresses_.back()};
    try {
      if (seconds == nullptr) {
        step.kernel.run(arguments);
      } else {
        run_timed(step.kernel, arguments, seconds[&step - plan.steps.data()]);
      }
    } catch (BadRow& error) {
      const bool is_numbered = error.row < std::ssize(row_numbers);
      error.add_context(
          join_text(step.origin, ", row ", is_numbered ? row_numbers[error.row] : error.row));
      throw;
    } catch (Error& error) {
      if (!step.origin.text().empty()) error.add_context(to_string(step.origin));
      throw;
    }
    if (after_step) after_step(&step - plan.steps.data());
  }
}

}  // namespace weft::internal
