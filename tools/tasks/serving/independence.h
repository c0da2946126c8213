// Whether rows of different callers may share a model's batch.
#pragma once

#include "weft/graph/runtime/model.h"

namespace weft::tasks {

/// True only if no row's result depends on the other rows, but for the rounding of floats.
bool has_independent_rows(const Model& model);

}  // namespace weft::tasks
