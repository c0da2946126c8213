// Tensors as the Open Inference Protocol writes them.
#pragma once

#include <string>
#include <string_view>

#include "tools/server/json.h"
#include "weft/core/tensor.h"

namespace weft::server {

/// Such as "FP32".
std::string_view datatype_of(DType dtype);
DType parse_datatype(std::string_view datatype);

/// `data` is flat, or nested as the shape is. Both throw InvalidArgument unless it fills the shape.
Tensor tensor_from_json(DType dtype, const Shape& shape, const Json& data);
Tensor tensor_from_bytes(DType dtype, const Shape& shape, std::string_view bytes);

/// A flat list, with the shortest digits that read back. What is not finite is null.
std::string elements_as_json(const Tensor& tensor);
std::string elements_as_bytes(const Tensor& tensor);

}  // namespace weft::server
