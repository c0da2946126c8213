// From a picture's file to a model's input, by the preprocessing that the model stores.
#pragma once

#include <filesystem>

#include "weft/core/tensor.h"
#include "weft/graph/computation_graph.h"

namespace weft {

/// Reads a picture as f32 [1, channels, height, width] for the graph's only input. It converts the
/// channels as `load_image` does, resizes, and applies `graph.metadata().image`.
///
/// A picture of the input's proportions is resized as by PyTorch's `interpolate(mode="bilinear",
/// antialias=True)`. One of other proportions could be cropped or stretched, so it is refused.
/// That, a graph without image preprocessing and an input of another form throw InvalidArgument.
Tensor load_image_input(const std::filesystem::path& path, const ComputationGraph& graph);

}  // namespace weft
