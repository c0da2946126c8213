#include "weft/ops/cpu/tasks.h"

#include <limits>

#include "weft/core/system/thread_scope.h"
#include "weft/core/system/waiting.h"
#include "weft/ops/cpu/loops/gemm.h"

namespace weft::internal {
namespace {

/// The multiplications that are worth handing to another thread.
constexpr double kLeastWork = 128 * 1024;

/// Where the fraction `part / parts` of `size` ends, rounded up to whole units.
int64_t cut_at(int64_t size, int64_t unit, int64_t part, int64_t parts) {
  const int64_t units = (size + unit - 1) / unit;
  return std::min(size, (units * part + parts - 1) / parts * unit);
}

}  // namespace

int64_t threads_for(double multiplications) {
  return static_cast<int64_t>(
      std::clamp<double>(multiplications / kLeastWork, 1, active_threads()));
}

void in_rounds(int64_t rounds, int64_t parts, const std::function<void(int64_t, int64_t)>& body) {
  constexpr std::chrono::microseconds kPatience(500);
  struct alignas(64) Claim {
    /// The first round for which nobody has taken this part.
    int64_t round;
  };
  std::array<Claim, kMostRoundParts> claims;
  for (int64_t part = 0; part < parts; ++part) claims.at(part).round = 0;
  alignas(64) std::atomic<int64_t> done = 0;
  Signal progress;
  // A thread does its own part, and then any that nobody has taken. So none waits for a latecomer.
  run_tasks(static_cast<int>(parts), [&](int own) {
    for (int64_t round = done / parts; round < rounds; round = done / parts) {
      const auto is_over = [&] { return done >= (round + 1) * parts; };
      for (int64_t i = 0; i < parts && (i == 0 || !is_over()); ++i) {
        const int64_t part = (own + i) % parts;
        const std::atomic_ref next(claims[part].round);
        if (int64_t unclaimed = round;
            next != round || !next.compare_exchange_strong(unclaimed, round + 1))
          continue;
        body(round, part);
        if (++done == (round + 1) * parts) progress.notify();
      }
      progress.wait(is_over, kPatience);
    }
  });
}

Grid::Grid(int64_t rows, int64_t depth, int64_t columns, int64_t threads, bool is_packed,
           int64_t row_cost)
    : rows_(rows), columns_(columns) {
  // Fetching a float from another cache takes about as long as this many multiplications.
  constexpr int64_t kFetch = 8;
  int64_t least = std::numeric_limits<int64_t>::max();
  Grid trial = *this;
  for (trial.row_cuts_ = threads; trial.row_cuts_ >= 1; --trial.row_cuts_) {
    trial.column_cuts_ = threads / trial.row_cuts_;
    const Block largest = trial.cell(0);
    const int64_t cost = largest.rows * largest.columns +
                         kFetch * (largest.rows * row_cost + largest.columns * (is_packed ? 1 : 2));
    if (cost >= least) continue;
    least = cost;
    *this = trial;
  }

  // Each block reads the smaller operand again, which is too dear if that means packing it.
  if (threads == 1 || !is_packed) return;
  constexpr int64_t kLeastSide = 32;
  constexpr int64_t kMostBlocks = 6;
  const Block largest = cell(0);
  halves_rows_ = largest.rows >= largest.columns;
  const int64_t side = std::max(largest.rows, largest.columns);
  const double work = 1.0 * largest.rows * depth * largest.columns;
  while (blocks_per_cell_ < kMostBlocks && side >> blocks_per_cell_ >= kLeastSide &&
         work >= kLeastWork * (1 << blocks_per_cell_)) {
    ++blocks_per_cell_;
  }
}

Grid::Block Grid::cell(int64_t index) const {
  const auto row = [&](int64_t next) {
    return cut_at(rows_, kStripRows, index / column_cuts_ + next, row_cuts_);
  };
  const auto column = [&](int64_t next) {
    return cut_at(columns_, panel_width(), index % column_cuts_ + next, column_cuts_);
  };
  return {row(0), row(1) - row(0), column(0), column(1) - column(0)};
}

Grid::Block Grid::operator[](int64_t index) const {
  Block block = cell(index / blocks_per_cell_);
  int64_t& first = halves_rows_ ? block.first_row : block.first_column;
  int64_t& size = halves_rows_ ? block.rows : block.columns;
  const auto start = [&, unit = halves_rows_ ? kStripRows : panel_width()](int64_t place) {
    return place == blocks_per_cell_ ? size : cut_at(size, unit, (1 << place) - 1, 1 << place);
  };
  const int64_t begin = start(index % blocks_per_cell_);
  size = start(index % blocks_per_cell_ + 1) - begin;
  first += begin;
  return block;
}

}  // namespace weft::internal
