// EpochReader: the order of an epoch's examples, and this rank's share of each batch.
#pragma once

#include <future>
#include <vector>

#include "weft/graph/distributed/ranks.h"
#include "weft/graph/training/fit_options.h"

namespace weft::internal {

inline int64_t divide_up(int64_t count, int64_t size) { return (count - 1) / size + 1; }

/// From a source that is not in memory, it reads the next batch ahead.
class EpochReader {
 public:
  EpochReader(const DataSource& data, const FitOptions& options, const Random& random);

  Share share(int64_t batch) const;
  /// Ask for the batches in order.
  Batch read(int64_t batch);

 private:
  Batch read_now(int64_t batch) const;

  const DataSource& data_;
  int64_t batch_size_;
  Random random_;
  std::vector<int64_t> order_;
  /// Last, so that it is waited for before the rest is destroyed.
  std::future<Batch> ahead_;
};

}  // namespace weft::internal
