// What suits a model's inputs and outputs.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::tasks {

/// ImageNet's preprocessing, with the crop kept in proportion if the graph fixes another size.
ImagePreprocessing imagenet_for(const ComputationGraph& graph);

/// Whether these names suit the graph's first output. One score stands for the second of two.
bool fits_first_output(const std::vector<std::string>& class_names, const ComputationGraph& graph);

}  // namespace weft::tasks
