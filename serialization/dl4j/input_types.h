// Works out the types of a network's inputs, which its file does not give.
#pragma once

#include <vector>

#include "weft/serialization/dl4j/normalizer.h"
#include "weft/serialization/dl4j/topology.h"

namespace weft::internal::dl4j {

/// `steps` belong to the topology's nodes. A size that none of them fixes gets a name.
std::vector<NamedType> input_types(const Topology& topology, const std::vector<Step>& steps,
                                   const Normalizer& normalizer);

}  // namespace weft::internal::dl4j
