// Undoes what exporters do to save space, where it would tie weights together in training.
#pragma once

#include "weft/serialization/onnx/import/source.h"

namespace weft::internal {

inline bool is_statistic(const Operation& reader, size_t slot) {
  return reader.type == "BatchNormalization" && slot >= 3;
}

/// Gives layers whose weights merely start out equal an initializer each.
void separate_weights(Source& source);

}  // namespace weft::internal
