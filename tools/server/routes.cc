#include "tools/server/routes.h"

#include <algorithm>

#include "tools/server/json.h"
#include "weft/core/text/escaping.h"

namespace weft::server {
namespace {

Reply say_live(const Served& /*model*/, const Request& /*request*/) { return {R"({"live":true})"}; }

Reply say_ready(const Served& /*model*/, const Request& /*request*/) {
  return {R"({"ready":true})"};
}

Reply say_model_ready(const Served& model, const Request& /*request*/) {
  return {to_text({{"name", model.name}, {"ready", true}})};
}

Reply describe_server(const Served& /*model*/, const Request& /*request*/) {
  return {to_text({{"name", "weft"},
                   {"version", WEFT_VERSION},
                   {"extensions", Json::array({"binary_tensor_data"})}})};
}

constexpr Route kRoutes[] = {{"POST", "/predict", predict},
                             {"POST", "/v1/embeddings", embed},
                             {"POST", "/v1/chat/completions", chat},
                             {"POST", "/v1/completions", complete},
                             {"GET", "/v1/models", list_models},
                             {"GET", "/v1/models/NAME", retrieve_model},
                             {"POST", "/v2/models/NAME/infer", infer},
                             {"GET", "/v2/models/NAME/ready", say_model_ready},
                             {"GET", "/v2/models/NAME", describe_model},
                             {"GET", "/v2", describe_server},
                             {"GET", "/v2/health/live", say_live},
                             {"GET", "/v2/health/ready", say_ready},
                             {"GET", "/health", say_ready},
                             {"GET", "/metrics", nullptr}};

bool matches(std::string_view path, std::string_view pattern, std::string_view name) {
  const size_t at = pattern.find("NAME");
  if (at == std::string_view::npos) return path == pattern;
  const auto with = [&](const char* version) {
    return join_text(pattern.substr(0, at), name, version, pattern.substr(at + 4));
  };
  return path == with("") || path == with("/versions/1");
}

[[noreturn]] void refuse_name(std::string_view asked, std::string_view name) {
  throw Refusal(404, text::excerpt(asked), " is not here; this server has the model '", name, "'");
}

}  // namespace

void Served::require_name(std::string_view asked) const {
  if (asked != name) refuse_name(asked, name);
}

bool is_health_check(const Request& request) {
  return std::ranges::any_of(kRoutes, [&](const Route& route) {
    return route.path == request.path && (route.answer == say_live || route.answer == say_ready);
  });
}

const Route& find_route(const Request& request, std::string_view model_name) {
  std::string_view path = request.path;
  if (path.ends_with('/')) path.remove_suffix(1);
  for (const Route& route : kRoutes) {
    if (!matches(path, route.path, model_name)) continue;
    if ((request.method == "HEAD" ? "GET" : request.method) == route.method) return route;
    throw Refusal(405, route.path, " takes only ", route.method);
  }
  refuse_name(request.path, model_name);
}

}  // namespace weft::server
