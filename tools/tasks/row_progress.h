// Progress through rows of data.
#pragma once

#include <cmath>
#include <cstdint>

#include "weft/core/error.h"
#include "weft/core/text/progress.h"
#include "weft/core/text/wording.h"

namespace weft::tasks {

class RowProgress {
 public:
  /// `total` is 0 if it is not known.
  RowProgress(bool shown, int64_t total) : line_(shown), total_(total) {}

  void advance(int64_t rows) {
    done_ += rows;
    if (!line_.is_due()) return;
    std::string count = text::grouped(done_);
    if (total_ > 0)
      count = join_text(text::progress_bar(done_, total_, 20), ' ', count, " of ",
                        text::grouped(total_));
    line_.draw(join_text(count, " rows  ", text::grouped(std::llround(done_ / line_.seconds())),
                         " rows/s"));
  }
  void clear() { line_.clear(); }

 private:
  text::ProgressLine line_;
  int64_t total_;
  int64_t done_ = 0;
};

}  // namespace weft::tasks
