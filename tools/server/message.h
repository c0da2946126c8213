// Requests and replies, apart from how they travel.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "weft/core/error.h"

namespace weft::server {

inline constexpr size_t kMostBodyBytes = size_t{64} << 20;

using Settings = std::map<std::string, std::string, std::less<>>;

struct Request {
  /// Empty if there is none. The name is in lower case.
  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }

  std::string method;
  std::string path;
  Settings query;
  Settings headers;
  std::string body;
  /// Whether the client has gone.
  std::function<bool()> is_abandoned;
};

/// Sends a piece of a reply at once. False if the client has gone.
using Send = std::function<bool(std::string_view)>;

struct Reply {
  std::string body;
  int status = 200;
  std::string type = "application/json";
  Settings headers;
  /// If there is one, it makes the body.
  std::function<void(const Send&)> stream;
};

/// An error with a status of its own. Other errors in a request get 400.
class Refusal : public Error {
 public:
  template <typename... Parts>
  explicit Refusal(int code, const Parts&... parts) : Error(parts...), status(code) {}

  int status;
};

}  // namespace weft::server
