#include "tests/serialization/onnx_text.h"

#include <stdexcept>

#include <onnx/defs/parser.h>

namespace weft::test {
namespace {

void restore_dots(std::string& name) {
  for (size_t at = 0; (at = name.find("__", at)) != std::string::npos;) name.replace(at, 2, ".");
}

}  // namespace

std::string onnx_bytes(std::string_view text, int opset) {
  const std::string whole =
      join_text(R"(<ir_version: 10, opset_import: ["local": 1, "": )", opset, "]>", text);
  onnx::ModelProto model;
  if (const auto status = onnx::OnnxParser::Parse(model, whole.c_str()); !status.IsOK())
    throw std::logic_error(status.ErrorMessage());
  for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
    for (std::string& input : *node.mutable_input()) restore_dots(input);
  }
  for (onnx::TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
    restore_dots(*tensor.mutable_name());
    if (tensor.float_data_size() == 0) continue;
    tensor.set_raw_data(tensor.float_data().data(), tensor.float_data_size() * sizeof(float));
    tensor.clear_float_data();
  }
  return model.SerializeAsString();
}

ComputationGraph import_bytes(const std::string& bytes, const OnnxLoadOptions& options) {
  return load_onnx(std::as_bytes(std::span(bytes)), options);
}

ComputationGraph import_text(std::string_view text, const OnnxLoadOptions& options) {
  return import_bytes(onnx_bytes(text), options);
}

}  // namespace weft::test
