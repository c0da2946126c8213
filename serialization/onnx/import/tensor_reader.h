// Reads the tensors and types of an ONNX model, trusting none of their sizes.
#pragma once

#include <optional>

#include <onnx/onnx_pb.h>

#include "weft/serialization/onnx/import/source.h"

namespace weft::internal {

/// Throws FormatError if the data disagrees with the shape, and Unsupported for a type that weft
/// lacks. External data needs `folders`.
Tensor read_tensor(const onnx::TensorProto& stored, const std::optional<DataFolders>& folders);
/// The same, but it takes the bytes out of `stored` in place of copying them.
Tensor take_tensor(onnx::TensorProto& stored, const std::optional<DataFolders>& folders);

/// Throws Unsupported unless it is a tensor whose elements weft has a type for. Without a shape, it
/// gives a scalar.
TensorType read_type(const onnx::TypeProto& stored);

/// If the tensor is of 4-bit integers, makes it the list of their bytes.
std::optional<Nibbles> retype_nibbles(onnx::TensorProto& stored);

}  // namespace weft::internal
