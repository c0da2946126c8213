// What a client is told when its request fails.
#pragma once

#include <exception>
#include <string_view>

#include "tools/server/message.h"

namespace weft::server {

/// In the form that clients of that path expect.
Reply reply_to_error(const std::exception& error, std::string_view path);

}  // namespace weft::server
