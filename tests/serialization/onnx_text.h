// ONNX models written in ONNX's text form.
#pragma once

#include <string>
#include <string_view>

#include "weft/serialization/onnx/onnx.h"

namespace weft::test {

/// The file of a model. The text is that of a graph, "NAME (INPUTS) => (OUTPUTS) <INITIALIZERS>
/// {NODES}", and then any functions of the domain "local". Floats are stored as raw bytes. Since
/// ONNX 1.17 parses no quoted names, "__" in an initializer's stands for a dot.
std::string onnx_bytes(std::string_view text, int opset = 17);

ComputationGraph import_bytes(const std::string& bytes, const OnnxLoadOptions& options = {});
ComputationGraph import_text(std::string_view text, const OnnxLoadOptions& options = {});

}  // namespace weft::test
