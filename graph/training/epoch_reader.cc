#include "weft/graph/training/epoch_reader.h"

#include <algorithm>
#include <numeric>

#include "weft/core/system/thread_scope.h"
#include "weft/graph/training/trainer_core.h"

namespace weft::internal {
namespace {

/// Sorts a shuffled order by length, a pool of batches at a time, so that each epoch has other
/// batches. Those are then shuffled. The short one stays last.
std::vector<int64_t> by_length(std::vector<int64_t> order, const DataSource& data,
                               int64_t batch_size, const Random& random) {
  constexpr int64_t kBatchesInPool = 64;
  std::vector<int64_t> lengths(order.size());
  for (const int64_t row : order) lengths[row] = data.length(row);
  if (std::ranges::min(lengths) == std::ranges::max(lengths)) return order;
  const int64_t batches = std::ssize(order) / batch_size;
  const auto start = [&](int64_t batch) {
    return order.begin() + std::min(batch, batches) * batch_size;
  };
  for (int64_t first = 0; first < batches; first += kBatchesInPool)
    std::ranges::stable_sort(start(first), start(first + kBatchesInPool), {},
                             [&](int64_t row) { return lengths[row]; });
  std::vector<int64_t> shuffled;
  for (const int64_t batch : random.permutation(batches))
    shuffled.insert(shuffled.end(), start(batch), start(batch + 1));
  shuffled.insert(shuffled.end(), start(batches), order.end());
  return shuffled;
}

}  // namespace

EpochReader::EpochReader(const DataSource& data, const FitOptions& options, const Random& random)
    : data_(data), batch_size_(options.batch_size), random_(random), order_(data.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  if (options.shuffle)
    order_ = by_length(random.fork("order").permutation(data.size()), data, batch_size_,
                       random.fork("batches"));
}

Share EpochReader::share(int64_t batch) const {
  const std::span<const int64_t> rest = std::span(order_).subspan(batch * batch_size_);
  return world().share_of(rest.first(std::min(batch_size_, std::ssize(rest))));
}

Batch EpochReader::read(int64_t batch) {
  Batch current = ahead_.valid() ? ahead_.get() : read_now(batch);
  if (!data_.is_in_memory() && batch + 1 < divide_up(std::ssize(order_), batch_size_)) {
    ahead_ = std::async(std::launch::async, [this, batch] {
      const ThreadScope alone(1);
      return read_now(batch + 1);
    });
  }
  return current;
}

Batch EpochReader::read_now(int64_t batch) const {
  return read_share(data_, share(batch), random_.fork(batch));
}

}  // namespace weft::internal
