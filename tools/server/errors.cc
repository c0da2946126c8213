#include "tools/server/errors.h"

#include <new>

#include "tools/server/json.h"
#include "weft/core/system/cancellation.h"

namespace weft::server {
namespace {

/// The library's messages name C++ settings.
constexpr std::pair<std::string_view, std::string_view> kNamesOfSettings[] = {
    {"`.truncates`", "starting the server with --truncate"},
    {"`.max_memory`", "the server's --max-memory"},
    {"`.max_rounds`", "the server's --max-rounds"},
    {"`.id_column`", "'id'"},
    {"`.values_only`", "'values'"},
    {"`.", "`"}};

int status_of(const std::exception& error) {
  if (const auto* const refusal = dynamic_cast<const Refusal*>(&error)) return refusal->status;
  if (dynamic_cast<const Cancelled*>(&error) != nullptr) return 499;  // The client has gone.
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return 503;
  return dynamic_cast<const Error*>(&error) != nullptr ? 400 : 500;
}

}  // namespace

Reply reply_to_error(const std::exception& error, std::string_view path) {
  constexpr size_t kMostLetters = 2000;
  const int status = status_of(error);
  std::string message(std::string_view(error.what()).substr(0, kMostLetters));
  for (const auto& [setting, name] : kNamesOfSettings) {
    for (size_t at = 0; (at = message.find(setting, at)) != std::string::npos; at += name.size())
      message.replace(at, setting.size(), name);
  }
  const Json for_open_ai = {{"message", message},
                            {"type", status < 500 ? "invalid_request_error" : "server_error"},
                            {"param", nullptr},
                            {"code", nullptr}};
  Reply reply = {to_text({{"error", path.starts_with("/v1/") ? for_open_ai : Json(message)}}),
                 status};
  if (status == 401) reply.headers["WWW-Authenticate"] = "Bearer";
  if (status == 503) reply.headers["Retry-After"] = "1";
  return reply;
}

}  // namespace weft::server
