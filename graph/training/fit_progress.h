// FitProgress: shows how `fit` is doing.
#pragma once

#include <cstdint>
#include <string>

#include "weft/core/text/progress.h"
#include "weft/graph/training/training_options.h"

namespace weft::internal {

struct FitPosition {
  /// Completed epochs, and completed batches of the next one.
  int64_t epoch = 0;
  int64_t batch = 0;
  int64_t epochs = 0;
  int64_t batches = 0;

  int64_t done() const { return epoch * batches + batch; }
};

class FitProgress {
 public:
  /// One that is not `shown` writes nothing.
  FitProgress(bool shown, const FitPosition& start);

  /// `loss` is the epoch's mean so far, and `rows` the size of the batch just done.
  void advance(const FitPosition& position, int64_t rows, double loss, double learning_rate);
  /// `position` is at the start of the next epoch.
  void finish_epoch(const FitPosition& position, const EpochReport& report);

 private:
  /// The speed, and the time left.
  std::string pace(const FitPosition& position) const;

  text::ProgressLine line_;
  int64_t first_batch_;
  int64_t rows_ = 0;
};

}  // namespace weft::internal
