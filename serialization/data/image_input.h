// From a picture's file to a model's input, by the preprocessing that the model stores.
#pragma once

#include <filesystem>

#include "weft/core/tensor.h"
#include "weft/graph/computation_graph.h"

namespace weft {

/// Reads a picture as a batch of one for the graph's only input. It converts the channels as
/// `load_image` does, and applies `graph.metadata().image`. InputReader does the same for many.
///
/// The input may have its channels first or last, or be [batch, height, width] for grey. Another
/// form, a graph without image preprocessing and what Fit::Refuse refuses throw InvalidArgument.
Tensor load_image_input(const std::filesystem::path& path, const ComputationGraph& graph);

}  // namespace weft
