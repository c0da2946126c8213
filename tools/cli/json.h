// JSON output.
#pragma once

#include <iostream>

#include <nlohmann/json.hpp>

namespace weft::cli {

using Json = nlohmann::ordered_json;

/// Prints ASCII only, so that no name acts on a terminal. Bytes that are not UTF-8 become U+FFFD.
inline void print_json(const Json& value) {
  std::cout << value.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
}

}  // namespace weft::cli
