#include "weft/graph/training/progress_bar.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <unistd.h>

#include "weft/core/error.h"

namespace weft::internal {
namespace {

using namespace std::literals;

constexpr int64_t kBarWidth = 12;

std::string rounded(double number, int digits) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), number, std::chars_format::general, digits).ptr};
}

/// Such as "1:05" or "2:01:05".
std::string clock_time(double seconds) {
  const int64_t whole = std::llround(seconds);
  const auto two_digits = [](int64_t number) {
    return join_text(number < 10 ? ":0" : ":", number);
  };
  if (whole < 3600) return join_text(whole / 60, two_digits(whole % 60));
  return join_text(whole / 3600, two_digits(whole / 60 % 60), two_digits(whole % 60));
}

void write(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || terminal != "dumb"sv);
}

ProgressBar::ProgressBar(bool shown, const FitPosition& start)
    : shown_(shown), is_terminal_(can_redraw()), first_batch_(start.done()) {}

std::string ProgressBar::pace(const FitPosition& position) const {
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  const int64_t done = position.done() - first_batch_;
  const int64_t left = position.epochs * position.batches - position.done();
  if (done == 0) return {};
  return join_text("  ", std::llround(rows_ / seconds), " rows/s",
                   left == 0 ? "" : join_text("  ", clock_time(seconds / done * left), " left"));
}

void ProgressBar::advance(const FitPosition& position, int64_t rows, double loss,
                          double learning_rate) {
  rows_ += rows;
  if (!shown_ || Clock::now() - last_drawn_ < (is_terminal_ ? 100ms : 10s)) return;
  last_drawn_ = Clock::now();
  const int64_t filled = kBarWidth * position.batch / position.batches;
  const std::string line =
      join_text("epoch ", position.epoch + 1, '/', position.epochs, " [", std::string(filled, '#'),
                std::string(kBarWidth - filled, '.'), "] loss ", rounded(loss, 4), "  lr ",
                rounded(learning_rate, 2), pace(position));
  // Wrapping is off while the line is drawn, since a wrapped line cannot be drawn over.
  write(is_terminal_ ? join_text("\r\x1b[?7l", line, "\x1b[K\x1b[?7h") : line + '\n');
  is_drawn_ = is_terminal_;
}

void ProgressBar::finish_epoch(const FitPosition& position, const EpochReport& report) {
  if (!shown_) return;
  clear();
  last_drawn_ = Clock::now();
  const auto& validation = report.validation_loss;
  write(join_text(
      "epoch ", position.epoch, '/', position.epochs, "  loss ", rounded(report.loss, 4),
      validation ? "  validation loss " + rounded(*validation, 4) : "", pace(position), '\n'));
}

void ProgressBar::clear() {
  if (std::exchange(is_drawn_, false)) write("\r\x1b[K");
}

}  // namespace weft::internal
