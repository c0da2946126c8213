// A graph in Graphviz's DOT language.
#pragma once

#include <ostream>

#include "weft/graph/computation_graph.h"

namespace weft::cli {

/// One box per input and vertex. Vertices that no input reaches, such as an imported model's
/// constants, are left out unless they are outputs; their parameters count for their readers.
void print_drawing(std::ostream& out, const ComputationGraph& graph);

}  // namespace weft::cli
