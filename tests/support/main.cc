// The `main` of every test program.
#include <cstdlib>

#include <gmock/gmock.h>

namespace {

/// A test that lacks what it needs skips. Where all must run, as in CI, that is a failure.
class SkipsAsFailures final : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Skipped()) ADD_FAILURE() << "it skipped, but WEFT_FORBID_SKIPS is set";
  }
};

}  // namespace

int main(int count, char** words) {
  testing::InitGoogleMock(&count, words);
  if (std::getenv("WEFT_FORBID_SKIPS") != nullptr) {
    testing::UnitTest::GetInstance()->listeners().Append(new SkipsAsFailures);
  }
  return RUN_ALL_TESTS();
}
