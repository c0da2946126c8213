// Makes each allocation of a call fail in turn, by replacing this program's operator new.
#include <cstdlib>
#include <new>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "weft/graph/runtime/model.h"
#include "weft/ops/math.h"

namespace {

/// The allocations that this thread may still make; negative for any number.
thread_local int64_t allowance = -1;

}  // namespace

void* operator new(size_t bytes) {
  if (allowance == 0) throw std::bad_alloc();
  if (allowance > 0) --allowance;
  if (void* block = std::malloc(bytes == 0 ? 1 : bytes)) return block;
  throw std::bad_alloc();
}

// The standard library's calls the one above, but a sanitizer's does not.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  try {
    return operator new(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }

namespace weft::test {
namespace {

using testing::HasSubstr;

/// Calls `body` with room for 0, 1, 2 ... allocations until it succeeds, and returns that number.
int64_t starve(const std::function<void()>& body) {
  for (int64_t room = 0;; ++room) {
    allowance = room;
    try {
      body();
      allowance = -1;
      return room;
    } catch (const std::bad_alloc&) {
      allowance = -1;
    }
  }
}

TEST(OutOfMemory, ATensorTooLargeIsAnErrorAndTheModelGoesOn) {
  GraphBuilder g;
  const Formula cube{[](Inputs in) { return in[0] + in[1] + in[2]; }};
  const Model model(g.build({g.add("cube", cube, g.input("0", {"n", 1, 1}),
                                   g.input("1", {1, "n", 1}), g.input("2", {1, 1, "n"}))}));
  const auto run = [&](int64_t n) {
    const auto ones = [](const Shape& shape) { return Tensor::full(DType::F32, shape, 1); };
    return model.run(numbered({ones({n, 1, 1}), ones({1, n, 1}), ones({1, 1, n})})).at("cube");
  };
  // 2^50 bytes are more than any process can address.
  EXPECT_THAT(refusal<Error>([&] { run(1 << 16); }), HasSubstr("out of memory"));
  EXPECT_EQ(difference(run(2), Tensor::full(DType::F32, {2, 2, 2}, 3)), "");
}

TEST(OutOfMemory, AtAnyPointOfCompilingAndRunningLeavesTheModelUsable) {
  const Model model(picture_network(), {.threads = 1, .max_plans = 1});
  const Model untroubled(picture_network(), {.threads = 1});
  for (const Batch& batch : {pictures(2, 6, 6), pictures(3, 5, 7), pictures(2, 6, 6)}) {
    NamedTensors outputs;
    EXPECT_GT(starve([&] { outputs = model.run(batch.inputs); }), 100);
    EXPECT_EQ(difference(outputs, untroubled.run(batch.inputs), 0), "");
  }
}

TEST(OutOfMemory, AtAnyPointOfAStepChangesNothing) {
  const TrainerOptions options = {.loss = CrossEntropy{}, .threads = 1};
  Trainer trainer(picture_network(), options);
  Trainer untroubled(picture_network(), options);
  const Batch batch = pictures(2, 6, 6);
  trainer.step(batch);
  EXPECT_GT(starve([&] { trainer.step(batch); }), 0);
  untroubled.step(batch);
  untroubled.step(batch);
  EXPECT_EQ(trainer.num_steps(), 2);
  EXPECT_EQ(difference(trainer.graph().weights(), untroubled.graph().weights(), 0), "");
}

}  // namespace
}  // namespace weft::test
