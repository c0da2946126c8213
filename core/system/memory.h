// The memory behind tensors.
#pragma once

#include <cstdint>
#include <memory>

#include "weft/core/dtype.h"
#include "weft/core/shape.h"

namespace weft::internal {

enum class Contents : uint8_t { Unspecified, Zeros };

/// Room for an array, aligned to 64 bytes and never null. Throws InvalidArgument if its size
/// overflows, and Error if the system has not that much.
std::shared_ptr<void> allocate(DType dtype, const Shape& shape, Contents contents);

/// Throws Error unless the system has ample room for the code of a new primitive. oneDNN does not
/// survive running out there: that thread can never create a primitive again.
void require_room_for_code();

}  // namespace weft::internal
