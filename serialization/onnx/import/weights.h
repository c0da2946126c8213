// Tells a model's weights from its constants, which ONNX stores alike.
#pragma once

#include <map>
#include <string>

#include "weft/serialization/onnx/import/source.h"
#include "weft/serialization/onnx/onnx.h"

namespace weft::internal {

/// The initializers that are parameters or states; the others are constants. First it undoes what
/// exporters do to save space, so that layers which merely start out equal get their own weights.
std::map<std::string, Operand::Kind> find_weights(Source& source, const OnnxLoadOptions& options);

}  // namespace weft::internal
