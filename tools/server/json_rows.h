// The rows of a JSON request, as a file that the readers of tables and texts take.
#pragma once

#include <string>

#include "tools/server/json.h"
#include "weft/tools/tasks/prediction.h"

namespace weft::server {

/// `json` is a list of rows, perhaps under "rows", or one object. It sets the options that say how
/// the result is to be read.
std::string rows_as_file(const Json& json, const ComputationGraph& model, InputOptions& options);

}  // namespace weft::server
