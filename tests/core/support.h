// What the tests of core/ share.
#pragma once

#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "weft/core/error.h"

namespace weft {

/// Matches a function that throws `Exception` with `text` in its message.
template <typename Exception = InvalidArgument>
auto refuses(const std::string& text) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(text));
}

}  // namespace weft
