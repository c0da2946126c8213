// Who may use the server.
#pragma once

#include <string>
#include <string_view>

#include "tools/server/message.h"

namespace weft::server {

/// Whether a name or a numeric address can only mean this machine.
bool is_loopback(std::string_view host);

/// A page in a browser can reach loopback too, directly or by a name that it points there. Throws
/// Refusal unless Host and Origin show that the request was meant for this machine and came from
/// it.
void require_local(const Request& request);

/// Throws Refusal unless the request bears the token.
void require_token(const Request& request, std::string_view token);

}  // namespace weft::server
