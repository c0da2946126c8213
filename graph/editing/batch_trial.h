// A trial of whether a batch gives what its rows give alone.
#pragma once

#include "weft/graph/runtime/model.h"

namespace weft::internal {

/// Runs `batched` on a few random rows. Throws InvalidArgument, naming the output, unless it gives
/// what `single` gives for each row alone. Inputs have their rows on the size `rows`, and any other
/// open size is `open_size`.
void require_same_rows(const Model& single, const Model& batched, const Size& rows,
                       int64_t open_size);

}  // namespace weft::internal
