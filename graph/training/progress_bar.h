// ProgressBar: shows how `fit` is doing.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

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

/// Whether stderr is a terminal on which a line can be drawn over.
bool can_redraw();

/// On a terminal it redraws one line of stderr. Elsewhere it writes a line now and then.
class ProgressBar {
 public:
  /// One that is not `shown` writes nothing.
  ProgressBar(bool shown, const FitPosition& start);
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// `loss` is the epoch's mean so far, and `rows` the size of the batch just done.
  void advance(const FitPosition& position, int64_t rows, double loss, double learning_rate);
  /// `position` is at the start of the next epoch.
  void finish_epoch(const FitPosition& position, const EpochReport& report);

 private:
  using Clock = std::chrono::steady_clock;

  /// The speed, and the time left.
  std::string pace(const FitPosition& position) const;
  void clear();

  bool shown_;
  bool is_terminal_;
  bool is_drawn_ = false;
  int64_t first_batch_;
  int64_t rows_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_drawn_ = start_;
};

}  // namespace weft::internal
