#include "weft/graph/training/fit_progress.h"

#include <cmath>

#include "weft/core/error.h"
#include "weft/core/text/wording.h"

namespace weft::internal {
namespace {

/// Such as "1:05" or "2:01:05".
std::string clock_time(double seconds) {
  const int64_t whole = std::llround(seconds);
  const auto two_digits = [](int64_t number) {
    return join_text(number < 10 ? ":0" : ":", number);
  };
  if (whole < 3600) return join_text(whole / 60, two_digits(whole % 60));
  return join_text(whole / 3600, two_digits(whole / 60 % 60), two_digits(whole % 60));
}

}  // namespace

FitProgress::FitProgress(bool shown, const FitPosition& start)
    : line_(shown), first_batch_(start.done()) {}

std::string FitProgress::pace(const FitPosition& position) const {
  const double seconds = line_.seconds();
  const int64_t done = position.done() - first_batch_;
  const int64_t left = position.epochs * position.batches - position.done();
  if (done == 0) return {};
  return join_text("  ", std::llround(rows_ / seconds), " rows/s",
                   left == 0 ? "" : join_text("  ", clock_time(seconds / done * left), " left"));
}

void FitProgress::advance(const FitPosition& position, int64_t rows, double loss,
                          double learning_rate) {
  rows_ += rows;
  if (!line_.is_due()) return;
  line_.draw(join_text("epoch ", position.epoch + 1, '/', position.epochs, ' ',
                       text::progress_bar(position.batch, position.batches, 12), " loss ",
                       text::rounded(loss, 4), "  lr ", text::rounded(learning_rate, 2),
                       pace(position)));
}

void FitProgress::finish_epoch(const FitPosition& position, const EpochReport& report) {
  const auto& validation = report.validation_loss;
  const auto accuracy = report.measures.find("validation_accuracy");
  line_.keep(join_text(
      "epoch ", position.epoch, '/', position.epochs, "  loss ", text::rounded(report.loss, 4),
      validation ? "  validation loss " + text::rounded(*validation, 4) : "",
      accuracy != report.measures.end() ? "  accuracy " + text::percent(accuracy->second, 2) : "",
      pace(position)));
}

}  // namespace weft::internal
