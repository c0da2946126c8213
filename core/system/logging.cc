#include "weft/core/system/logging.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <cstdlib>
#include <mutex>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "weft/core/system/log.h"
#include "weft/core/text/escaping.h"

namespace weft {
namespace {

/// In the order of LogLevel.
constexpr std::array<std::string_view, 6> kLevelNames = {"trace",   "debug", "info",
                                                         "warning", "error", "off"};

// The logger stays out of spdlog's registry, which belongs to the host program. It is never
// destroyed, so that destructors of static objects may log.
spdlog::logger& logger() {
  static spdlog::logger& instance = *[] {
    auto* made = new spdlog::logger("weft", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%n: %l: %v");
    made->set_level(spdlog::level::trace);
    return made;
  }();
  return instance;
}

struct Destination {
  /// A handler may itself call something that logs.
  std::recursive_mutex mutex;
  LogHandler handler;
};

Destination& destination() {
  static Destination& instance = *new Destination;
  return instance;
}

LogLevel initial_level() {
  const char* setting = std::getenv("WEFT_LOG");
  if (setting == nullptr || *setting == '\0') return LogLevel::Warning;
  std::string name = setting;
  for (char& letter : name) letter = std::tolower(static_cast<unsigned char>(letter));
  const auto* found = std::ranges::find(kLevelNames, name);
  if (found != kLevelNames.end()) return static_cast<LogLevel>(found - kLevelNames.begin());
  internal::write_log(LogLevel::Warning,
                      join_text("ignoring WEFT_LOG=", setting, "; the levels are ", kLevelNames));
  return LogLevel::Warning;
}

std::atomic<LogLevel>& current_level() {
  static std::atomic<LogLevel> level = initial_level();
  return level;
}

}  // namespace

std::string_view to_string(LogLevel level) { return kLevelNames.at(static_cast<size_t>(level)); }

LogLevel log_level() { return current_level().load(std::memory_order_relaxed); }
void set_log_level(LogLevel level) { current_level().store(level, std::memory_order_relaxed); }

void set_log_handler(LogHandler handler) {
  const std::lock_guard lock(destination().mutex);
  destination().handler = std::move(handler);
}

void internal::write_log(LogLevel level, std::string_view message) {
  static_assert(static_cast<int>(LogLevel::Error) == spdlog::level::err);
  if (level == LogLevel::Off) return;
  const std::lock_guard lock(destination().mutex);
  if (const LogHandler handler = destination().handler) return handler(level, message);
  const std::string line = text::printable(message);
  logger().log(static_cast<spdlog::level::level_enum>(level), spdlog::string_view_t(line));
}

}  // namespace weft
