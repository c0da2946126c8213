// Logs of training that TensorBoard opens.
#pragma once

#include <filesystem>

#include "weft/graph/training/fit_options.h"

namespace weft {

/// A listener for `fit` that writes each epoch's measures under their names, and each batch's
/// losses and rate under "step_" and theirs. It makes the folder, and a new file in it, at once; so
/// a resumed run continues the curves. Only rank 0 writes. Throws IoError. If writing fails later,
/// it logs a warning and lets the training go on.
Listener tensorboard_listener(const std::filesystem::path& folder);

}  // namespace weft
