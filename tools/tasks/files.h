// A check of the files that a task is about to write.
#pragma once

#include <filesystem>
#include <vector>

namespace weft::tasks {

/// Throws IoError if the file could not be written, so that long work is not done for nothing, and
/// UsageError if it is one of `inputs`, which writing it would destroy.
void require_output(const std::filesystem::path& path,
                    const std::vector<std::filesystem::path>& inputs = {});

}  // namespace weft::tasks
