// Checks the tensors that a caller feeds to a graph.
#pragma once

#include <string_view>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

/// `given` in the order of `names`, contiguous. An empty name stands for the only one there is.
/// Throws InvalidArgument, calling each a `noun`, if one is missing or unknown.
NamedTensors match_names(const std::vector<std::string>& names, const NamedTensors& given,
                         std::string_view noun);

/// `given` in the order and the element types of `declared`, contiguous. Throws InvalidArgument for
/// a wrong name, type or shape, or if one named size would be two numbers.
NamedTensors conform_inputs(const std::vector<NamedType>& declared, const NamedTensors& given);
/// The same, but the tensors keep their strides.
NamedTensors conform_views(const std::vector<NamedType>& declared, const NamedTensors& given);

NamedTensors made_contiguous(NamedTensors tensors);
NamedTensors without_names(const NamedTensors& tensors, const std::vector<std::string>& names);

}  // namespace weft::internal
