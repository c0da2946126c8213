// The untrained networks of `make_network`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/graph/graph_builder.h"

namespace weft::tasks {

// Each adds the layers up to the features that a head reads, and returns their name.

/// One Dense with a ReLU for each of `widths`.
std::string add_mlp(GraphBuilder& g, std::string x, const std::vector<int64_t>& widths);

/// For pictures whose longer side is `side`: one residual block for each of `widths`, each after
/// the first at half the size, and then the mean of each channel.
std::string add_resnet(GraphBuilder& g, std::string x, const std::vector<int64_t>& widths,
                       int64_t side);

/// Joins the inputs that a table feeds, with a learned vector in place of each indexed column.
std::string add_embeddings(GraphBuilder& g, const std::vector<NamedType>& inputs,
                           const TablePreprocessing& table);

}  // namespace weft::tasks
