#include "weft/ops/cpu/tasks.h"

#include <atomic>
#include <latch>

#include <gmock/gmock.h>

#include "weft/core/system/thread_scope.h"

namespace weft::internal {
namespace {

using testing::Each;

TEST(ShareTasks, DoesEachTaskOnce) {
  const ThreadScope scope(3);
  for (const int64_t tasks : {0, 1, 3, 4, 1000}) {
    std::vector<std::atomic<int>> counts(tasks);
    share_tasks(tasks, 3, [&](int64_t task, int64_t) { ++counts[task]; });
    EXPECT_THAT(std::vector<int>(counts.begin(), counts.end()), Each(1));
  }
}

TEST(ShareTasks, HandsOnTheTasksOfAThreadThatIsHeldUp) {
  const ThreadScope scope(2);
  if (active_threads() < 2) GTEST_SKIP() << "OpenMP grants one thread";
  std::latch others(9);
  std::vector<int64_t> threads(10);
  share_tasks(10, 2, [&](int64_t task, int64_t thread) {
    task == 0 ? others.wait() : others.count_down();
    threads[task] = thread;
  });
  EXPECT_THAT(std::span(threads).subspan(1, 4), Each(1 - threads[0]));
}

TEST(InRounds, EndsARoundOnAllThreadsBeforeTheNext) {
  const ThreadScope scope(3);
  std::atomic<int64_t> done = 0;
  in_rounds(200, 5, [&](int64_t round, int64_t) { EXPECT_EQ(done++ / 5, round); });
  EXPECT_EQ(done, 1000);
}

TEST(Grid, CoversEachElementOnce) {
  for (const int64_t threads : {1, 2, 3, 7, 16}) {
    for (const auto [rows, columns] : {std::array{1, 1}, {5, 700}, {997, 33}, {130, 131}}) {
      const Grid grid(rows, 4096, columns, threads, true);
      std::vector<int> counts(int64_t{rows} * columns);
      for (int64_t index = 0; index < grid.size(); ++index) {
        const Grid::Block block = grid[index];
        for (int64_t i = 0; i < block.rows * block.columns; ++i)
          ++counts.at((block.first_row + i / block.columns) * columns + block.first_column +
                      i % block.columns);
      }
      EXPECT_THAT(counts, Each(1)) << rows << 'x' << columns << " on " << threads;
    }
  }
}

}  // namespace
}  // namespace weft::internal
