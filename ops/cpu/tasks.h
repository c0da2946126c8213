// Sharing a kernel's work among threads that may not be equally fast.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>

#include "weft/core/system/threads.h"

namespace weft::internal {

/// How many threads so many multiplications keep busy.
int64_t threads_for(double multiplications);

/// Calls `body(task, thread)` for each task. A thread does its own run of them in order, and then
/// helps the others, since a core that shares its hardware with other work falls behind. So a
/// task's result must not depend on who does it.
template <typename Body>
void share_tasks(int64_t tasks, int64_t threads, const Body& body) {
  if (tasks <= threads) {
    return parallel_for(tasks, 1, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) body(task, begin);
    });
  }
  struct alignas(64) Cursor {
    int64_t next;
  };
  std::array<Cursor, 128> cursors;
  const int64_t runs = std::min(threads, std::ssize(cursors));
  for (int64_t run = 0; run < runs; ++run) cursors[run].next = tasks * run / runs;
  parallel_for(threads, 1, [&](int64_t thread, int64_t) {
    for (int64_t i = 0; i < runs; ++i) {
      const int64_t run = (thread + i) % runs;
      const int64_t end = tasks * (run + 1) / runs;
      const std::atomic_ref next(cursors[run].next);
      while (next.load(std::memory_order_relaxed) < end) {
        if (const int64_t task = next.fetch_add(1, std::memory_order_relaxed); task < end)
          body(task, thread);
      }
    }
  });
}

/// The same for `body(task, scratch)`, where each thread has `scratch_floats` of `scratch`.
template <typename Body>
void share_tasks(int64_t tasks, int64_t threads, int64_t scratch_floats, void* scratch,
                 const Body& body) {
  share_tasks(tasks, threads, [&](int64_t task, int64_t thread) {
    body(task, static_cast<float*>(scratch) + thread * scratch_floats);
  });
}

inline constexpr int64_t kMostRoundParts = 64;

/// Calls `body(round, part)` for each part of each round. The parts run side by side, and a round
/// starts when the one before it is over. It costs half as much as a `parallel_for` for each round.
/// `body` must not throw.
void in_rounds(int64_t rounds, int64_t parts, const std::function<void(int64_t, int64_t)>& body);

/// The result of a product, cut into one cell per thread. A cell is halved again and again, into
/// blocks whose last are small enough to even out the threads' ends.
class Grid {
 public:
  /// It may be empty.
  struct Block {
    int64_t first_row = 0;
    int64_t rows = 0;
    int64_t first_column = 0;
    int64_t columns = 0;
  };

  /// Chooses the cuts whose largest cell takes least, counting what it computes and what it reads.
  /// Reading a row counts `row_cost` times as much as reading a column.
  Grid(int64_t rows, int64_t depth, int64_t columns, int64_t threads, bool is_packed,
       int64_t row_cost = 1);

  int64_t size() const { return row_cuts_ * column_cuts_ * blocks_per_cell_; }
  Block operator[](int64_t index) const;
  /// Whether the next block of a cell has the same columns as the one before.
  bool halves_rows() const { return halves_rows_; }

 private:
  Block cell(int64_t index) const;

  int64_t rows_;
  int64_t columns_;
  int64_t row_cuts_ = 1;
  int64_t column_cuts_ = 1;
  int64_t blocks_per_cell_ = 1;
  bool halves_rows_ = false;
};

}  // namespace weft::internal
