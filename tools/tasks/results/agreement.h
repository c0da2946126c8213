// How closely one model's outputs follow another's.
#pragma once

#include <optional>
#include <span>

#include "weft/tools/tasks/quantization.h"

namespace weft::tasks {

/// Both have the outputs of each batch. Only floats count, and only where the shapes are equal, as
/// a detector's need not be. Empty if nothing counts.
std::optional<Agreement> measure_agreement(std::span<const NamedTensors> found,
                                           std::span<const NamedTensors> expected);

}  // namespace weft::tasks
