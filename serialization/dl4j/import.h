// Reads the zips that Deeplearning4j's ModelSerializer writes. docs/reference/dl4j.md says what
// imports.
#pragma once

#include <filesystem>

#include "weft/graph/computation_graph.h"

namespace weft::internal::dl4j {

/// The property that lists what the file held for training and the graph does not.
inline constexpr const char* kLeftBehind = "dl4j.not_carried_over";
/// The property that names the normalizer which the graph starts with.
inline constexpr const char* kNormalizer = "dl4j.normalizer";

/// Throws IoError, FormatError for a damaged file, and Unsupported for one that names layers which
/// cannot be imported, listing them all.
ComputationGraph load(const std::filesystem::path& path);

}  // namespace weft::internal::dl4j
