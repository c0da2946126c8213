// The checks that the other tests rely on can fail.
#include <cmath>

#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "tests/support/program.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

TEST(Difference, ComparesElementTypes) {
  EXPECT_EQ(difference(integers({2}, {1, 2}), floats({2}, {1, 2})), "i64[2] is not f32[2]");
}

TEST(Difference, ScalesWithTheValues) {
  EXPECT_THAT(difference(floats({2}, {0, 0}), floats({2}, {1e-6, 2e-6})), HasSubstr("element 0"));
  EXPECT_EQ(difference(floats({2}, {1e-12, 2e-6}), floats({2}, {0, 2e-6})), "");
  EXPECT_EQ(difference(floats({1}, {1e6 + 5}), floats({1}, {1e6})), "");
  EXPECT_THAT(difference(floats({2}, {1e6, 1.001}), floats({2}, {1e6, 1})), HasSubstr("element 1"));
  EXPECT_THAT(difference(floats({2}, {INFINITY, 0}), floats({2}, {INFINITY, 1e-6})),
              HasSubstr("element 1"));
}

TEST(Difference, TakesIntegersExactly) {
  constexpr int64_t kLarge = int64_t{1} << 60;
  EXPECT_THAT(difference(integers({1}, {kLarge + 1}), integers({1}, {kLarge})),
              HasSubstr("element 0"));
}

TEST(Skipping, FailsWhereItIsForbidden) {
  const auto run_without_models = [](const std::string& setting) {
    return run_program(
        {"/usr/bin/env", "-u", "WEFT_DL4J_MODELS", "-u", "WEFT_FORBID_SKIPS", setting,
         program_folder() / "serialization_tests", "--gtest_filter=RealDl4j*"},
        ".");
  };
  const Outcome allowed = run_without_models("GTEST_COLOR=no");
  EXPECT_EQ(allowed.status, 0);
  EXPECT_THAT(allowed.out, HasSubstr("SKIPPED"));
  const Outcome forbidden = run_without_models("WEFT_FORBID_SKIPS=1");
  EXPECT_EQ(forbidden.status, 1);
  // CTest would take that word for a skip, whatever the status.
  EXPECT_EQ(forbidden.out.find("SKIPPED"), std::string::npos);
}

#ifdef __x86_64__
TEST(SecondPass, RunsOnAnotherInstructionSet) {
  const std::string weft = program_folder() / "weft";
  const Outcome own =
      run_program({"/usr/bin/env", "-u", "ONEDNN_MAX_CPU_ISA", weft, "--version"}, ".");
  const Outcome lower =
      run_program({source_folder() / "tests/support/one_set_lower.sh", weft, "--version"}, ".");
  EXPECT_THAT(lower.out, HasSubstr(own.out.find("AVX-512") != std::string::npos ? "set AVX2\n"
                                   : own.out.find("AVX2") != std::string::npos  ? "set AVX\n"
                                                                                : "set SSE4.1\n"));
}
#endif

}  // namespace
}  // namespace weft::test
