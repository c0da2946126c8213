// A program with a protobuf and an ONNX of its own, which hands weft a model that it has made.
#include <iostream>

#include <onnx/defs/schema.h>
#include <onnx/onnx_pb.h>
#include <weft/weft_c.h>

namespace {

void declare(onnx::ValueInfoProto& value, const char* name) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_value(2);
}

std::string relu_model() {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(14);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("relu");
  declare(*graph.add_input(), "x");
  declare(*graph.add_output(), "y");
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type("Relu");
  node.add_input("x");
  node.add_output("y");
  return model.SerializeAsString();
}

}  // namespace

int main() {
  const std::string bytes = relu_model();
  const int64_t shape[] = {2};
  float x[] = {-1, 3};
  float y[] = {9, 9};
  const weft_tensor input = {"x", WEFT_F32, 1, shape, x};
  const weft_tensor output = {"y", WEFT_F32, 1, shape, y};
  weft_graph* graph = nullptr;
  weft_model* model = nullptr;
  // The first fails by an exception, inside the other C++ runtime.
  if (weft_load_memory(bytes.data(), 9, &graph) != WEFT_FORMAT_ERROR ||
      weft_load_memory(bytes.data(), bytes.size(), &graph) != WEFT_OK ||
      weft_model_new(graph, nullptr, &model) != WEFT_OK ||
      weft_model_run_into(model, &input, 1, &output, 1) != WEFT_OK) {
    std::cerr << weft_last_error() << '\n';
    return 1;
  }
  const bool has_own_onnx =
      onnx::OpSchemaRegistry::Schema("Relu") != nullptr && relu_model() == bytes;
  std::cout << "beside protobuf " << GOOGLE_PROTOBUF_VERSION << ": " << y[0] << ' ' << y[1] << '\n';
  return has_own_onnx && y[0] == 0 && y[1] == 3 ? 0 : 1;
}
