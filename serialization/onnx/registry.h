// The definitions of the standard operators that ONNX's library holds.
#pragma once

#include <string>

#include <onnx/defs/schema.h>

namespace weft::internal {

/// Null if that opset has no such operator.
const onnx::OpSchema* registered_definition(const std::string& type, int opset);
const onnx::OpSchemaRegistry::DomainToVersionRange& registered_opsets();

}  // namespace weft::internal
