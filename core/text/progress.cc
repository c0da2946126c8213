#include "weft/core/text/progress.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <unistd.h>

#include "weft/core/error.h"

namespace weft::text {
namespace {

void write_to_stderr(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string progress_bar(int64_t done, int64_t total, int64_t width) {
  const int64_t filled = std::min(width * done / total, width);
  return join_text('[', std::string(filled, '#'), std::string(width - filled, '.'), ']');
}

ProgressLine::ProgressLine(bool shown) : shown_(shown) { wait(); }

void ProgressLine::draw(std::string_view line) {
  if (!shown_) return;
  // Wrapping is off while the line is drawn, since a wrapped line cannot be drawn over.
  write_to_stderr(is_terminal_ ? join_text("\r\x1b[?7l", line, "\x1b[K\x1b[?7h")
                               : join_text(line, '\n'));
  is_drawn_ = is_terminal_;
  wait();
}

void ProgressLine::keep(std::string_view line) {
  if (!shown_) return;
  clear();
  write_to_stderr(join_text(line, '\n'));
  wait();
}

void ProgressLine::clear() {
  if (std::exchange(is_drawn_, false)) write_to_stderr("\r\x1b[K");
}

void ProgressLine::wait() {
  next_ = Clock::now() + std::chrono::milliseconds(is_terminal_ ? 100 : 10'000);
}

}  // namespace weft::text
