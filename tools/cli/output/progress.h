// Progress through inputs, on stderr.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace weft::cli {

/// On a terminal it redraws one line, and elsewhere writes one every ten seconds. Short work shows
/// nothing.
class ProgressLine {
 public:
  /// `total` is 0 if it is not known.
  ProgressLine(bool shown, int64_t total);
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void advance(int64_t rows);
  /// Call it before anything else is written to the terminal.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool shown_;
  bool is_terminal_;
  bool is_drawn_ = false;
  int64_t total_;
  int64_t done_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_;
};

}  // namespace weft::cli
