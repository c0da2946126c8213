// oneDNN's engine and streams, on weft's executor unless oneDNN was built on OpenMP.
#include "weft/core/system/thread_scope.h"
#include "weft/ops/onednn/glue.h"

#if DNNL_CPU_THREADING_RUNTIME == DNNL_RUNTIME_THREADPOOL
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#endif

namespace weft::internal {
namespace {

#if DNNL_CPU_THREADING_RUNTIME == DNNL_RUNTIME_THREADPOOL

class ExecutorAsPool final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  int get_num_threads() const override { return active_threads(); }
  bool get_in_parallel() const override { return is_in_task(); }
  uint64_t get_flags() const override { return 0; }
  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    run_tasks(count, [&](int index) { task(index, count); });
  }
  void wait() override {}
};

void tell_thread_count() { dnnl_threadpool_interop_set_max_concurrency(active_threads()); }

dnnl::stream make_stream() {
  static auto* const pool = new ExecutorAsPool();
  return dnnl::threadpool_interop::make_stream(engine(), pool);
}

#else

void tell_thread_count() {}
dnnl::stream make_stream() { return dnnl::stream(engine()); }

#endif

}  // namespace

const dnnl::engine& engine() {
  // Never destroyed, since a static Model or another thread's stream may outlive any static.
  static const auto* const cpu = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  // A primitive divides its work when it is described, and nothing is described without this.
  tell_thread_count();
  return *cpu;
}

dnnl::stream& thread_stream() {
  thread_local dnnl::stream stream = make_stream();
  return stream;
}

}  // namespace weft::internal
