// The floor of a workload: oneDNN's convolutions and matrix products with nothing between them.
// networks/primitives.py lists them. Each has its operands in the layouts that it prefers, and
// those of the same shape share their memory.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#else
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#endif
#include <oneapi/dnnl/dnnl.hpp>

#include "bench/harness/serve.h"
#include "weft/core/system/threads.h"

namespace weft::bench {
namespace {

using Dims = dnnl::memory::dims;
using Operands = std::initializer_list<int>;

enum Pass : uint8_t { Forward, BackwardData, BackwardWeights };

struct Call {
  dnnl::primitive primitive;
  std::unordered_map<int, dnnl::memory> arguments;
};

dnnl::memory::desc any_layout(const Dims& dims) {
  return {dims, dnnl::memory::data_type::f32, dnnl::memory::format_tag::any};
}

dnnl::primitive_attr own_scratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

Call call_of(const dnnl::primitive_desc& description, Operands operands) {
  const dnnl::engine engine = description.get_engine();
  Call call{dnnl::primitive(description), {}};
  call.arguments[DNNL_ARG_SCRATCHPAD] = dnnl::memory(description.scratchpad_desc(), engine);
  for (const int operand : operands) {
    const dnnl::memory memory(description.query_md(dnnl::query::exec_arg_md, operand), engine);
    std::fill_n(static_cast<float*>(memory.get_data_handle()),
                memory.get_desc().get_size() / sizeof(float), 0.1F);
    call.arguments[operand] = memory;
  }
  return call;
}

Call convolution(const dnnl::engine& engine, const Dims& row, bool training) {
  const int64_t channels = row[2];
  const int64_t outputs = row[5];
  const int64_t kernel = row[6];
  const int64_t groups = row[9];
  const Dims strides(2, row[7]);
  const Dims padding(2, row[8]);
  const auto slid = [&](int64_t size) { return (size + 2 * padding[0] - kernel) / strides[0] + 1; };
  const auto x = any_layout({row[1], channels, row[3], row[4]});
  const auto y = any_layout({row[1], outputs, slid(row[3]), slid(row[4])});
  Dims filter = {outputs / groups, channels / groups, kernel, kernel};
  if (groups > 1) filter.insert(filter.begin(), groups);
  const auto w = any_layout(filter);

  const auto direct = dnnl::algorithm::convolution_direct;
  const auto kind = training ? dnnl::prop_kind::forward : dnnl::prop_kind::forward_inference;
  const dnnl::convolution_forward::primitive_desc forward(engine, kind, direct, x, w, y, strides,
                                                          padding, padding, own_scratchpad());
  if (row[0] == BackwardData) {
    const dnnl::convolution_backward_data::primitive_desc backward(
        engine, direct, x, w, y, strides, padding, padding, forward, own_scratchpad());
    return call_of(backward, {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_SRC});
  }
  if (row[0] == BackwardWeights) {
    const dnnl::convolution_backward_weights::primitive_desc backward(
        engine, direct, x, w, y, strides, padding, padding, forward, own_scratchpad());
    return call_of(backward, {DNNL_ARG_DIFF_DST, DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS});
  }
  return call_of(forward, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST});
}

Call product(const dnnl::engine& engine, const Dims& row) {
  const auto matrices = [&](int64_t rows, int64_t columns) {
    return any_layout(row[0] == 1 ? Dims{rows, columns} : Dims{row[0], rows, columns});
  };
  const dnnl::matmul::primitive_desc matmul(engine, matrices(row[1], row[2]),
                                            matrices(row[2], row[3]), matrices(row[1], row[3]),
                                            own_scratchpad());
  return call_of(matmul, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST});
}

/// Appends a call for each row of the table.
void add_calls(const Tensor& table, const std::function<Call(const Dims&)>& make,
               std::vector<Call>& calls) {
  std::map<Dims, Call> made;
  for (int64_t index = 0; index < table.shape()[0]; ++index) {
    const Dims row = table.rows(index, index + 1).to_vector<int64_t>();
    if (!made.contains(row)) made[row] = make(row);
    calls.push_back(made[row]);
  }
}

#ifdef _OPENMP
dnnl::stream on_all_threads(const dnnl::engine& engine) {
  omp_set_num_threads(num_threads());
  return dnnl::stream(engine);
}
#else
class Pool final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  int get_num_threads() const override { return num_threads(); }
  bool get_in_parallel() const override { return is_running_; }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}
  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    is_running_ = true;
    weft::parallel_for(count, 1, [&](int64_t begin, int64_t end) {
      for (auto index = static_cast<int>(begin); index < end; ++index) task(index, count);
    });
    is_running_ = false;
  }

 private:
  bool is_running_ = false;
};

dnnl::stream on_all_threads(const dnnl::engine& engine) {
  static Pool pool;
  dnnl_threadpool_interop_set_max_concurrency(num_threads());
  return dnnl::threadpool_interop::make_stream(engine, &pool);
}
#endif

Contender primitives(const NamedTensors& arrays) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const dnnl::stream stream = on_all_threads(engine);
  const bool training = arrays.at("training").item<bool>();
  std::vector<Call> calls;
  add_calls(
      arrays.at("convolutions"),
      [&](const Dims& row) { return convolution(engine, row, training); }, calls);
  add_calls(arrays.at("products"), [&](const Dims& row) { return product(engine, row); }, calls);
  const auto run = [engine, stream, calls = std::move(calls)] {
    for (const Call& call : calls) call.primitive.execute(stream, call.arguments);
  };
  return {.run = run, .results = {}};
}

}  // namespace
}  // namespace weft::bench

int main() { return weft::bench::serve({{"primitives", weft::bench::primitives}}); }
