#include "tools/c/status.h"

#include <mutex>
#include <new>

#include "weft/core/system/cancellation.h"
#include "weft/core/system/logging.h"

namespace weft::c {
namespace {

thread_local std::string last_message;
thread_local std::function<bool()> cancel_callback;

std::recursive_mutex log_mutex;
LogHandler log_callback;

weft_status status_of(const std::exception& error) {
  const std::pair<bool, weft_status> kinds[] = {
      {dynamic_cast<const BadHandle*>(&error), WEFT_BAD_HANDLE},
      {dynamic_cast<const InvalidArgument*>(&error), WEFT_INVALID_ARGUMENT},
      {dynamic_cast<const FormatError*>(&error), WEFT_FORMAT_ERROR},
      {dynamic_cast<const IoError*>(&error), WEFT_IO_ERROR},
      {dynamic_cast<const Unsupported*>(&error), WEFT_UNSUPPORTED},
      {dynamic_cast<const Cancelled*>(&error), WEFT_CANCELLED},
      {dynamic_cast<const std::bad_alloc*>(&error), WEFT_OUT_OF_MEMORY}};
  for (const auto& [matches, status] : kinds) {
    if (matches) return status;
  }
  return WEFT_FAILED;
}

weft_status fail(weft_status status, const char* message) noexcept {
  try {
    last_message = message;
  } catch (const std::bad_alloc&) {
    last_message.clear();
  }
  return status;
}

void write_log(LogLevel level, std::string_view message) {
  const std::lock_guard lock(log_mutex);
  if (log_callback && level >= log_level()) log_callback(level, message);
}

}  // namespace

weft_status guarded(const Body& body) {
  try {
    const CancelScope scope(cancel_callback);
    body.call(body.function);
    return WEFT_OK;
  } catch (const std::exception& error) {
    return fail(status_of(error), error.what());
  }
}

void log_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) write_log(LogLevel::Info, note);
}

std::vector<std::string> texts_of(const char* const* first, size_t count, const char* name) {
  std::vector<std::string> texts;
  for (const char* const text : span_of(first, count, name))
    texts.emplace_back(required(text, name));
  return texts;
}

}  // namespace weft::c

using namespace weft;
using namespace weft::c;

const char* weft_last_error() { return last_message.c_str(); }

const char* weft_version() { return WEFT_VERSION; }

weft_status weft_set_log(int32_t least_level, void (*log)(int32_t, const char*, void*),
                         void* user) {
  return guarded([&] {
    if (least_level < WEFT_LOG_TRACE || least_level > WEFT_LOG_OFF)
      throw InvalidArgument("there is no level ", least_level);
    set_log_level(static_cast<LogLevel>(least_level));
    set_log_handler(log != nullptr ? write_log : LogHandler());
    const std::lock_guard lock(log_mutex);
    log_callback = {};
    if (log == nullptr) return;
    log_callback = [=](LogLevel level, std::string_view message) {
      log(static_cast<int32_t>(level), std::string(message).c_str(), user);
    };
  });
}

weft_status weft_set_cancel(int (*is_cancelled)(void*), void* user) {
  return guarded([&] {
    cancel_callback = {};
    if (is_cancelled != nullptr) cancel_callback = [=] { return is_cancelled(user) != 0; };
  });
}
