// The preprocessing of pictures for a model that stores none.
#pragma once

#include <functional>

#include "weft/graph/computation_graph.h"
#include "weft/serialization/data/examples.h"

namespace weft::tasks {

/// A model that does arithmetic on its input gets the range that brings its first layer nearest to
/// numbers of size 1. Any other with ImageNet's 1,000 classes gets ImageNet's preprocessing. The
/// rest get pixels / 255, unless `skill` shows that they do plainly better with another usual
/// scaling.
ImagePreprocessing choose_picture_scaling(
    const ComputationGraph& graph, const Examples& examples,
    const std::function<double(const ImagePreprocessing&)>& skill);

}  // namespace weft::tasks
