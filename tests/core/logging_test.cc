#include <gtest/gtest.h>

#include "weft/core/system/log.h"

namespace weft {
namespace {

TEST(Logging, WritesOneLineToStderrAtOrAboveTheLevel) {
  const LogLevel initial = log_level();
  set_log_level(LogLevel::Info);
  testing::internal::CaptureStderr();
  internal::log_message(LogLevel::Debug, "hidden");
  internal::log_message(LogLevel::Warning, "vertex {a}\n\x1b", 3);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "weft: warning: vertex {a}\\x0a\\x1b3\n");
  set_log_level(initial);
}

TEST(Logging, AHandlerTakesThePlaceOfStderr) {
  std::string taken;
  testing::internal::CaptureStderr();
  set_log_handler(
      [&](LogLevel level, std::string_view line) { taken += join_text(level, ' ', line); });
  internal::log_message(LogLevel::Error, "one\n");
  set_log_handler({});
  internal::log_message(LogLevel::Error, "two");
  EXPECT_EQ(taken, "error one\n");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "weft: error: two\n");
}

}  // namespace
}  // namespace weft
