// Checks of the files that a task is about to write, so that no work and no data is lost.
#pragma once

#include <filesystem>
#include <vector>

namespace weft::tasks {

using Paths = std::vector<std::filesystem::path>;

/// Throws UsageError if two of `outputs` are one file, or if one is among `inputs` or is a picture
/// in a folder among them. Throws IoError if one could not be written. Empty paths are passed over.
void require_outputs(const Paths& outputs, const Paths& inputs = {});

/// Throws UsageError if the file holds a model, unless that is as `make_network` made it.
void require_no_trained_model(const std::filesystem::path& path);

}  // namespace weft::tasks
