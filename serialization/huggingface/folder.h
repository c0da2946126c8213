// Models in the folders that transformers and sentence-transformers save.
#pragma once

#include <filesystem>

#include "weft/graph/computation_graph.h"

namespace weft::internal::hub {

/// Errors name the file, and the setting that weft lacks.
ComputationGraph load_folder(const std::filesystem::path& folder);

/// For a model that takes `input_ids` and stores no tokenizer: gives it the one beside `file`, or
/// above a folder "onnx", with its settings. If that cannot be read, it logs a warning.
ComputationGraph with_tokenizer_beside(ComputationGraph graph, const std::filesystem::path& file);

}  // namespace weft::internal::hub
