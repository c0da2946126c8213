// The files that the program writes. Each appears whole or not at all.
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

namespace weft::cli {

/// Has `fill` write the file's content. If it throws, or a signal ends the program, an existing
/// file stays as it was and nothing is left beside it.
void write_file(const std::string& path, const std::function<void(std::ostream&)>& fill);

/// Throws IoError if the file could not be written, so that long work is not done for nothing,
/// and UsageError if it is one of `inputs`, which writing it would destroy.
void require_output(const std::string& path, const std::vector<std::string>& inputs = {});

}  // namespace weft::cli
