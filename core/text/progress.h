// Progress through long work, on stderr.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::text {

/// Whether stderr is a terminal on which a line can be drawn over.
bool can_redraw();

/// Such as "[###.......]", with `width` cells.
std::string progress_bar(int64_t done, int64_t total, int64_t width);

/// On a terminal it redraws one line, and elsewhere writes one every ten seconds. Short work shows
/// nothing.
class ProgressLine {
 public:
  /// One that is not `shown` writes nothing.
  explicit ProgressLine(bool shown);
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  /// Whether it is time for `draw`.
  bool is_due() const { return shown_ && Clock::now() >= next_; }
  void draw(std::string_view line);
  /// Writes a line that stays.
  void keep(std::string_view line);
  /// Call it before anything else is written to the terminal.
  void clear();

  /// Since it was made.
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  void wait();

  bool shown_;
  bool is_terminal_ = can_redraw();
  bool is_drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_;
};

}  // namespace weft::text
