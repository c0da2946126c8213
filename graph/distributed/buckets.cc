#include "weft/graph/distributed/buckets.h"

#include <algorithm>
#include <map>

namespace weft::internal {
namespace {

// In floats. Only the last bucket's time is never hidden, but each one costs a few round trips.
constexpr int64_t kWantedBuckets = 8;
constexpr int64_t kSmallestBucket = 1 << 15;
constexpr int64_t kLargestBucket = 1 << 20;
constexpr int64_t kAlignment = 16;

int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }
int64_t aligned(int64_t count) { return divide_up(count, kAlignment) * kAlignment; }

/// For each output, by name, the last step that writes or reads it.
std::map<std::string_view, size_t> last_uses(const Plan& plan) {
  std::vector<size_t> steps(plan.inputs.size() + plan.outputs.size());
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    for (const Plan::Address& address : plan.steps[step].addresses) {
      if (address.block < steps.size()) steps[address.block] = step;
    }
  }
  std::map<std::string_view, size_t> uses;
  for (size_t i = 0; i < plan.outputs.size(); ++i) {
    if (plan.outputs[i].role == Role::Gradient)
      uses.emplace(plan.outputs[i].name, steps[plan.inputs.size() + i]);
  }
  return uses;
}

}  // namespace

Buckets::Buckets(const std::vector<NamedType>& parts, Ranks& ranks) : ranks_(ranks) {
  int64_t total = 0;
  for (const NamedType& part : parts) total += aligned(part.type.shape().num_elements());
  bucket_size_ =
      std::clamp(aligned(divide_up(total, kWantedBuckets)), kSmallestBucket, kLargestBucket);
  last_steps_.resize(divide_up(total, bucket_size_));
  own_block_ = Tensor::zeros(DType::F32, {total});
  sum_block_ = Tensor::zeros(DType::F32, {total});

  int64_t begin = 0;
  for (const auto& [name, type] : parts) {
    const int64_t end = begin + type.shape().num_elements();
    own_.emplace(name, own_block_.rows(begin, end).reshape(type.shape()));
    sums_.emplace(name, sum_block_.rows(begin, end).reshape(type.shape()));
    parts_.push_back({name, static_cast<size_t>(begin / bucket_size_),
                      static_cast<size_t>(divide_up(end, bucket_size_))});
    begin = aligned(end);
  }
}

void Buckets::begin(const Plan& plan) {
  const std::map<std::string_view, size_t> uses = last_uses(plan);
  std::ranges::fill(last_steps_, 0);
  for (const Part& part : parts_) {
    const auto use = uses.find(part.name);
    if (use == uses.end()) {
      std::ranges::fill(own_.at(part.name).mutable_values<float>(), 0.0F);
      continue;
    }
    for (size_t bucket = part.first; bucket < part.end; ++bucket)
      last_steps_[bucket] = std::max(last_steps_[bucket], use->second);
  }
  started_ = 0;
}

void Buckets::start_next() {
  const size_t begin = started_++ * bucket_size_;
  const std::span<const float> rest = own_block_.values<float>().subspan(begin);
  ranks_.transport().start_sum(rest.first(std::min(bucket_size_, std::ssize(rest))),
                               &sum_block_.mutable_values<float>()[begin]);
}

// A thread that drove MPI would spin on a core that the kernels need, so it is driven between them.
void Buckets::after_step(size_t step) {
  while (started_ < last_steps_.size() && last_steps_[started_] <= step) start_next();
  ranks_.transport().advance();
}

void Buckets::finish() {
  while (started_ < last_steps_.size()) start_next();
  ranks_.finish();
}

}  // namespace weft::internal
