// JSON output.
#pragma once

#include <map>
#include <string>

#include <nlohmann/json.hpp>

#include "weft/core/shape.h"

namespace weft::tasks {

using Json = nlohmann::ordered_json;

/// Ends with a line break. It is ASCII only, so that no name acts on a terminal. Bytes that are not
/// UTF-8 become U+FFFD.
std::string json_document(const Json& value);

/// An object of lists.
Json shapes_json(const std::map<std::string, Shape>& shapes);

}  // namespace weft::tasks
