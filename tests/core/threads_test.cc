#include "weft/core/system/threads.h"

#include <atomic>
#include <cfenv>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

#include <unistd.h>

#include "tests/core/support.h"
#include "weft/core/system/cpu_quota.h"
#include "weft/core/system/thread_scope.h"

namespace weft::internal {
namespace {

using testing::ElementsAre;
using Range = std::pair<int64_t, int64_t>;

std::set<Range> ranges_of(int64_t count, int64_t grain) {
  std::mutex mutex;
  std::set<Range> ranges;
  parallel_for(count, grain, [&](int64_t begin, int64_t end) {
    const std::lock_guard lock(mutex);
    ranges.emplace(begin, end);
  });
  return ranges;
}

TEST(ParallelFor, GivesEachThreadOneRangeNoShorterThanTheGrain) {
  const ThreadScope scope(3);
  EXPECT_THAT(ranges_of(10, 1), ElementsAre(Range{0, 4}, Range{4, 7}, Range{7, 10}));
  EXPECT_THAT(ranges_of(10, 4), ElementsAre(Range{0, 5}, Range{5, 10}));
  EXPECT_THAT(ranges_of(10, 6), ElementsAre(Range{0, 10}));
  EXPECT_THAT(ranges_of(0, 1), ElementsAre());
}

TEST(ParallelFor, NestedLoopStaysOnItsThread) {
  const ThreadScope scope(2);
  parallel_for(2, 1,
               [](int64_t, int64_t) { EXPECT_THAT(ranges_of(8, 1), ElementsAre(Range{0, 8})); });
}

TEST(ParallelFor, RethrowsTheEarliestFailure) {
  const ThreadScope scope(4);
  const auto fail_after_first = [](int64_t begin, int64_t) {
    if (begin > 0) throw InvalidArgument("range ", begin);
  };
  EXPECT_THAT([&] { parallel_for(4, 1, fail_after_first); }, refuses("range 1"));
}

TEST(Threads, AScopeInheritsTheCount) {
  const int initial = num_threads();
  set_num_threads(initial + 1);
  EXPECT_EQ(active_threads(), initial + 1);
  {
    const ThreadScope scope(initial + 2);
    const ThreadScope inherited(0);
    EXPECT_EQ(active_threads(), initial + 2);
  }
  set_num_threads(0);
  EXPECT_EQ(num_threads(), initial);
  EXPECT_THAT([] { set_num_threads(-1); }, refuses("-1"));
}

int count_flushing_threads() {
  std::atomic<int> count = 0;
  parallel_for(active_threads(), 1, [&](int64_t, int64_t) {
    const volatile float tiny = 1e-30F;
    const volatile float denormal = tiny * 1e-10F;
    count += denormal == 0 ? 1 : 0;
  });
  return count;
}

TEST(FlushDenormalsScope, ReachesEveryWorkerAndPutsTheFlagsBack) {
  const ThreadScope scope(3);
  std::fesetround(FE_TOWARDZERO);
  std::feclearexcept(FE_ALL_EXCEPT);
  {
    const FlushDenormalsScope flush;
    {
      const FlushDenormalsScope nested;
    }
    EXPECT_EQ(count_flushing_threads(), 3);
  }
  EXPECT_EQ(std::fetestexcept(FE_UNDERFLOW), 0);
  EXPECT_EQ(std::fegetround(), FE_TOWARDZERO);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(count_flushing_threads(), 0);
}

TEST(FlushDenormalsScope, RestoresWorkersStartedInsideIt) {
  const ThreadScope scope(4);
  {
    const FlushDenormalsScope flush;
    {
      const ThreadScope smaller(2);
      count_flushing_threads();
    }
    count_flushing_threads();
  }
  EXPECT_EQ(count_flushing_threads(), 0);
}

class ContainerQuota : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }

  int threads_on(int cores, const char* setting = nullptr) const {
    return default_thread_count(setting, cores, root_);
  }

  std::string root_ = join_text(testing::TempDir(), "weft-cgroup-", getpid());
};

TEST_F(ContainerQuota, OneCpuOnALargeHostGivesOneThreadUnlessAskedOtherwise) {
  write("/proc/self/cgroup", "0::/");
  write("/sys/fs/cgroup/cpu.max", "100000 100000");
  EXPECT_EQ(threads_on(96), 1);
  EXPECT_EQ(threads_on(96, "6,2"), 6);
  EXPECT_EQ(threads_on(96, "many"), 1);
}

TEST_F(ContainerQuota, TheTightestAncestorBinds) {
  write("/proc/self/cgroup", "0::/pods/web");
  write("/sys/fs/cgroup/pods/web/cpu.max", "max 100000");
  EXPECT_EQ(threads_on(96), 96);
  write("/sys/fs/cgroup/pods/cpu.max", "450000 100000");
  EXPECT_EQ(threads_on(96), 4);
  EXPECT_EQ(threads_on(2), 2);
  write("/sys/fs/cgroup/pods/web/cpu.max", "20000 100000");
  EXPECT_EQ(threads_on(96), 1);
}

TEST_F(ContainerQuota, ReadsVersionOne) {
  write("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc");
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000");
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(threads_on(96), 96);
  write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000");
  EXPECT_EQ(threads_on(96), 3);
}

TEST_F(ContainerQuota, MissingFilesSetNoLimit) { EXPECT_EQ(threads_on(8), 8); }

}  // namespace
}  // namespace weft::internal
