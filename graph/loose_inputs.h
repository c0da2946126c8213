// What an imported model allows beyond its declared inputs, as ONNX does.
//
// An optional input is a vertex that gives its default, and that the metadata marks. A call that
// gives it, or that gives one name of a size two lengths, runs a looser copy of the graph.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

bool is_optional_input(const Metadata& metadata, const std::string& name);
void mark_optional_input(Metadata& metadata, const std::string& name);

/// Whether the names of sizes are only labels, which need not agree.
bool has_loose_sizes(const ComputationGraph& graph);

/// The inputs that the graph would need in order to take `given`. Empty if its own will do, or if
/// no others would.
std::vector<NamedType> loose_inputs(const ComputationGraph& graph, const NamedTensors& given);
ComputationGraph with_loose_inputs(const ComputationGraph& graph, std::vector<NamedType> inputs);

}  // namespace weft::internal
