#include "tools/cli/output/progress.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "tools/cli/output/text.h"
#include "weft/core/error.h"
#include "weft/graph/training/progress_bar.h"

namespace weft::cli {

using namespace std::chrono_literals;

ProgressLine::ProgressLine(bool shown, int64_t total)
    : shown_(shown),
      is_terminal_(internal::can_redraw()),
      total_(total),
      next_(start_ + (is_terminal_ ? 500ms : 10s)) {}

void ProgressLine::advance(int64_t rows) {
  constexpr int64_t kWidth = 20;
  done_ += rows;
  const Clock::time_point now = Clock::now();
  if (!shown_ || now < next_) return;
  next_ = now + (is_terminal_ ? 100ms : 10s);

  std::string line = grouped(done_);
  if (total_ > 0) {
    const int64_t filled = std::min(kWidth * done_ / total_, kWidth);
    line = join_text('[', std::string(filled, '#'), std::string(kWidth - filled, '.'), "] ", line,
                     " of ", grouped(total_));
  }
  const double seconds = std::chrono::duration<double>(now - start_).count();
  line += join_text(" rows  ", grouped(std::llround(done_ / seconds)), " rows/s");
  std::cerr << (is_terminal_ ? join_text('\r', line, "\x1b[K") : line + '\n');
  is_drawn_ = is_terminal_;
}

void ProgressLine::clear() {
  if (std::exchange(is_drawn_, false)) std::cerr << "\r\x1b[K";
}

}  // namespace weft::cli
