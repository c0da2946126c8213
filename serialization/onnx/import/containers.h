// Sequences and optionals, as the plain tensors that stand for them.
//
// A sequence X is the elements of all its tensors in one vector, X, and their shapes as the rows of
// "X#shapes". An optional X is its element or a stand-in, and the bool "X#present".
#pragma once

#include "weft/serialization/onnx/import/source.h"

namespace weft::internal {

/// Gives each node those tensors in place of a container. The nodes must be sorted. Throws
/// Unsupported if an output of the model is one.
void spell_out_containers(Source& source);

}  // namespace weft::internal
