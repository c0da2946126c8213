#include "tools/server/guard.h"

#include <arpa/inet.h>
#include <strings.h>

#include "weft/core/text/escaping.h"

namespace weft::server {
namespace {

/// Splits such as "localhost:80" and "[::1]:80".
std::pair<std::string_view, std::string_view> host_and_port(std::string_view authority) {
  const size_t colon = authority.find_last_not_of("0123456789");
  const bool has_port = colon != std::string_view::npos && authority[colon] == ':';
  std::string_view host = has_port ? authority.substr(0, colon) : authority;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {host, has_port ? authority.substr(colon + 1) : ""};
}

/// Its time tells nothing of where the two differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

}  // namespace

bool is_loopback(std::string_view host) {
  const std::string name(host);
  in_addr four = {};
  in6_addr six = {};
  if (name.find('\0') != std::string::npos) return false;
  if (::inet_pton(AF_INET, name.c_str(), &four) == 1) return ntohl(four.s_addr) >> 24 == 127;
  if (::inet_pton(AF_INET6, name.c_str(), &six) == 1) return IN6_IS_ADDR_LOOPBACK(&six);
  return ::strcasecmp(name.c_str(), "localhost") == 0;
}

void require_local(const Request& request) {
  const auto [host, port] = host_and_port(request.header("host"));
  if (!is_loopback(host))
    throw Refusal(403, "the Host ", text::excerpt(request.header("host")), " is not this machine");
  if (!request.headers.contains("origin")) return;
  constexpr std::string_view kScheme = "http://";
  const std::string_view origin = request.header("origin");
  const auto [page_host, page_port] =
      host_and_port(origin.starts_with(kScheme) ? origin.substr(kScheme.size()) : "");
  if (!is_loopback(page_host) || page_port != port)
    throw Refusal(403, "the Origin ", text::excerpt(origin), " is not this server");
}

void require_token(const Request& request, std::string_view token) {
  const std::string_view given = request.header("authorization");
  const std::string scheme(given.substr(0, given.find(' ') + 1));
  if (::strcasecmp(scheme.c_str(), "Bearer ") != 0 ||
      !is_same_secret(given.substr(scheme.size()), token))
    throw Refusal(401, "send the server's token, as 'Authorization: Bearer TOKEN'");
}

}  // namespace weft::server
