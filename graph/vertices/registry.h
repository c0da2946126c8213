// The vertices that `load` can make from their type and attributes.
#pragma once

#include <string_view>
#include <vector>

#include "weft/graph/vertex.h"

namespace weft::internal {

/// Each gives null for a type that it does not know.
detail::VertexFactory find_built_in(std::string_view type);
detail::VertexFactory find_registered(std::string_view type);

/// False for a user's vertex, even one whose `kType` is a built-in one's.
bool is_built_in(const Vertex& vertex);

std::vector<std::string_view> built_in_types();

}  // namespace weft::internal
