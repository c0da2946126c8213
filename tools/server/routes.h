// Which endpoint a request is for.
#pragma once

#include <string>
#include <string_view>

#include "tools/server/endpoints.h"

namespace weft::server {

struct Route {
  std::string_view method;
  /// NAME stands for the model's name, and perhaps its version.
  std::string_view path;
  /// Null for /metrics, which is about the server.
  Reply (*answer)(const Served&, const Request&);
};

/// Throws Refusal if there is none.
const Route& find_route(const Request& request, std::string_view model_name);

/// Such a request learns only that the server is up.
bool is_health_check(const Request& request);

}  // namespace weft::server
