// What a model takes, gives and is made of.
#pragma once

#include <map>
#include <string>

#include "weft/graph/computation_graph.h"

namespace weft::tasks {

/// Sizes for some inputs, by name. The others' open sizes follow from these where they can, and are
/// otherwise 224 for a picture's sides and 128 for a sequence.
using Shapes = std::map<std::string, Shape>;

/// Tables of the inputs, the outputs, the preprocessing, and the vertices with their multiply-adds.
std::string inspect(const ComputationGraph& model, const Shapes& shapes = {});
/// The same as one object. docs/reference/commands.md lists its keys under `weft inspect`.
std::string inspect_as_json(const ComputationGraph& model, const Shapes& shapes = {});

/// The graph in Graphviz's DOT language. Vertices that no input reaches, such as an imported
/// model's constants, are left out unless they are outputs; their parameters count for their
/// readers.
std::string draw(const ComputationGraph& model);

}  // namespace weft::tasks
