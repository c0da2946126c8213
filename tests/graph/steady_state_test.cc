// Counts the tensors and the primitives that a step makes, by standing in for the two functions
// that make them. The dynamic linker prefers a program's definitions to a library's.
#include <atomic>

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "bench/models.h"
#include "tests/support/graphs.h"
#include "weft/core/system/memory.h"

namespace {

std::atomic<int> tensors = 0;
std::atomic<int> primitives = 0;

/// The definition that `own` hides.
template <typename Function>
Function* hidden_by(Function* own) {
  Dl_info symbol{};
  dladdr(reinterpret_cast<void*>(own), &symbol);
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol.dli_sname));
}

}  // namespace

extern "C" int dnnl_primitive_create(void* primitive, const void* descriptor) {
  static auto* const real = hidden_by(&dnnl_primitive_create);
  ++primitives;
  return real(primitive, descriptor);
}

std::shared_ptr<void> weft::internal::allocate(DType dtype, const Shape& shape, Contents contents) {
  static auto* const real = hidden_by(&allocate);
  ++tensors;
  return real(dtype, shape, contents);
}

namespace weft::test {
namespace {

TEST(SteadyState, AStepAllocatesNoTensorAndCreatesNoPrimitive) {
  Trainer trainer(bench::lenet(), {.loss = CrossEntropy{}, .schedule = ExponentialDecay{0.5}});
  const Batch full(random_floats({4, 1, 28, 28}), random_classes({4}, 10));
  const Batch short_one(random_floats({3, 1, 28, 28}), random_classes({3}, 10));
  const auto two_steps = [&] {
    tensors = primitives = 0;
    trainer.step(full);
    trainer.step(short_one);
  };
  two_steps();
  EXPECT_GT(tensors, 0);
  EXPECT_GT(primitives, 0);
  two_steps();
  EXPECT_EQ(tensors, 0);
  EXPECT_EQ(primitives, 0);
}

}  // namespace
}  // namespace weft::test
