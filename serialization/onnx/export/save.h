// Puts a model and its external data in place of those that were there.
#pragma once

#include <filesystem>

#include "weft/serialization/onnx/export/encoding.h"

namespace weft::internal::exporting {

/// Whenever this fails or the process ends, `path` holds the old model or the new one, whole.
/// A symbolic link is replaced, and what it points to is left alone.
void save_draft(const Draft& draft, const Encoding::Properties& properties,
                const std::filesystem::path& path, int64_t external_data_above);

}  // namespace weft::internal::exporting
