#include "weft/serialization/onnx/export/encoding.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include <onnx/onnx_pb.h>

#include "weft/ops/families/quantization.h"
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/operation.h"

namespace weft::internal::exporting {
namespace {

using onnx::AttributeProto;

/// Smaller constants stay in the model, where shape inference can read them.
constexpr int64_t kLeastExternalBytes = 1024;
/// A node's attribute has to be copied, so a larger literal becomes an initializer.
constexpr int64_t kMostLiteralBytes = int64_t{1} << 24;
constexpr int64_t kPageBytes = 4096;

/// That of the first release with this opset, or 4, which lets an initializer not be an input.
int64_t lowest_ir_version(int opset) {
  constexpr std::array kFirstOpsets = {10, 11, 12, 15, 19, 21, 23, 24, 25};
  return 4 + (std::ranges::upper_bound(kFirstOpsets, opset) - kFirstOpsets.begin());
}

int64_t bytes_in(const StoredTensor& stored) {
  if (stored.has_nibbles) return (stored.tensor.num_elements() + 1) / 2;
  return stored.tensor.num_elements() * element_bytes(stored.wire.dtype);
}

Tensor elements_of(const StoredTensor& stored) {
  if (!stored.has_nibbles) return stored.tensor.cast(stored.wire.dtype).contiguous();
  const int64_t count = stored.tensor.num_elements();
  const Tensor even = Tensor::zeros(stored.wire.dtype, {count + count % 2});
  even.rows(0, count).copy_from(stored.tensor.reshape({count}));
  return pack_nibbles(even);
}

/// What precedes a field of `length` bytes.
std::string field_head(int number, int64_t length) {
  constexpr int kLengthDelimited = 2;
  std::string head;
  for (int64_t varint : {int64_t{number} << 3 | kLengthDelimited, length}) {
    for (; varint >= 0x80; varint >>= 7) head += static_cast<char>(varint | 0x80);
    head += static_cast<char>(varint);
  }
  return head;
}

std::string serialized(const google::protobuf::MessageLite& message) {
  std::string bytes;
  if (message.ByteSizeLong() > std::numeric_limits<int32_t>::max() ||
      !message.SerializeToString(&bytes)) {
    throw Unsupported("even without its weights, the model passes protobuf's limit of 2 GiB");
  }
  return bytes;
}

void describe_tensor(DType dtype, const Shape& shape, onnx::TensorProto& proto) {
  proto.set_data_type(dtype_to_onnx(dtype));
  for (const int64_t size : shape) proto.add_dims(size);
}

void encode_attribute(const std::string& name, const Attribute& value, AttributeProto& proto) {
  proto.set_name(name);
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    proto.set_type(AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    proto.set_type(AttributeProto::FLOAT);
    proto.set_f(static_cast<float>(*real));
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    proto.set_type(AttributeProto::STRING);
    proto.set_s(*text);
  } else if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) {
    proto.set_type(AttributeProto::INTS);
    for (const int64_t each : *integers) proto.add_ints(each);
  } else if (const auto* reals = std::get_if<std::vector<double>>(&value)) {
    proto.set_type(AttributeProto::FLOATS);
    for (const double each : *reals) proto.add_floats(static_cast<float>(each));
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    proto.set_type(AttributeProto::STRINGS);
    for (const std::string& each : *texts) proto.add_strings(each);
  } else {
    const Tensor tensor = std::get<Tensor>(value).contiguous();
    proto.set_type(AttributeProto::TENSOR);
    describe_tensor(tensor.dtype(), tensor.shape(), *proto.mutable_t());
    proto.mutable_t()->set_raw_data(std::string(bytes_of(tensor)));
  }
}

class GraphEncoder {
 public:
  explicit GraphEncoder(const Draft& draft) : draft_(draft) {}

  std::string name(Wire wire) const { return wire.exists() ? draft_.names[wire.id].text : ""; }

  void encode(const DraftGraph& graph, const std::string& title, onnx::GraphProto& proto) const {
    proto.set_name(title);
    for (const DraftGraph::End& input : graph.inputs) encode(input, *proto.add_input());
    for (const DraftGraph::End& output : graph.outputs) encode(output, *proto.add_output());
    for (const DraftNode& node : graph.nodes) encode(node, *proto.add_node());
  }

  void encode(const DraftNode& node, onnx::NodeProto& proto) const {
    proto.set_op_type(node.type);
    if (!node.name.empty()) proto.set_name(node.name);
    for (const Wire input : node.inputs) proto.add_input(name(input));
    for (const Wire output : node.outputs) proto.add_output(name(output));
    for (const auto& [key, value] : node.attributes)
      key == kRoundsInput ? proto.set_doc_string(key)
                          : encode_attribute(key, value, *proto.add_attribute());
    for (const auto& [key, graph] : node.bodies) {
      AttributeProto& body = *proto.add_attribute();
      body.set_name(key);
      body.set_type(AttributeProto::GRAPH);
      encode(*graph, node.name, *body.mutable_g());
    }
  }

 private:
  void encode(const DraftGraph::End& end, onnx::ValueInfoProto& proto) const {
    proto.set_name(name(end.wire));
    onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
    type.set_elem_type(dtype_to_onnx(end.wire.dtype));
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (const Size& size : end.sizes) {
      onnx::TensorShapeProto::Dimension& axis = *shape.add_dim();
      if (size.is_number()) axis.set_dim_value(size.number());
      if (size.is_name()) axis.set_dim_param(size.name());
    }
  }

  const Draft& draft_;
};

void add_entry(auto& entries, const std::string& key, const std::string& value) {
  onnx::StringStringEntryProto& entry = *entries.Add();
  entry.set_key(key);
  entry.set_value(value);
}

/// All but the graph.
onnx::ModelProto describe_model(int opset, const Encoding::Properties& properties) {
  onnx::ModelProto model;
  model.set_ir_version(lowest_ir_version(opset));
  model.set_producer_name("weft");
  onnx::OperatorSetIdProto& standard = *model.add_opset_import();
  standard.set_domain("");
  standard.set_version(opset);
  for (const auto& [key, value] : properties) {
    int64_t version = 0;
    std::from_chars(value.data(), value.data() + value.size(), version);
    if (key == "onnx.doc_string") {
      model.set_doc_string(value);
    } else if (key == "onnx.domain") {
      model.set_domain(value);
    } else if (key == "onnx.model_version" && join_text(version) == value) {
      model.set_model_version(version);
    } else {
      add_entry(*model.mutable_metadata_props(), key, value);
    }
  }
  return model;
}

}  // namespace

// Protobuf lets fields come in any order, so the graph goes last in the model, the initializers
// last in the graph and the elements last in each of those.
Encoding::Encoding(const Draft& draft, const Properties& properties, const std::string& location)
    : model_(1) {
  using Kind = StoredTensor::Kind;
  const GraphEncoder encoder(draft);
  onnx::GraphProto graph;
  int64_t data_bytes = 0;
  for (const StoredTensor& stored : draft.tensors) {
    const int64_t bytes = bytes_in(stored);
    tensor_bytes_ += bytes;
    const bool is_external =
        !location.empty() && bytes >= (stored.kind == Kind::Weight ? 1 : kLeastExternalBytes);
    if (stored.kind == Kind::Literal && !is_external && bytes <= kMostLiteralBytes) {
      encoder.encode({"Constant", {}, {{"value", stored.tensor}}, {stored.wire}},
                     *graph.add_node());
      continue;
    }
    onnx::TensorProto tensor;
    tensor.set_name(encoder.name(stored.wire));
    describe_tensor(stored.wire.dtype, stored.tensor.shape(), tensor);
    if (stored.has_nibbles)
      tensor.set_data_type(stored.wire.dtype == DType::I8 ? kOnnxInt4 : kOnnxUint4);
    if (is_external) {
      const int64_t gap = (kPageBytes - data_bytes % kPageBytes) % kPageBytes;
      tensor.set_data_location(onnx::TensorProto::EXTERNAL);
      add_entry(*tensor.mutable_external_data(), "location", location);
      add_entry(*tensor.mutable_external_data(), "offset", join_text(data_bytes + gap));
      add_entry(*tensor.mutable_external_data(), "length", join_text(bytes));
      data_.push_back({std::string(gap, '\0'), &stored});
      data_bytes += gap + bytes;
    }
    std::string head = serialized(tensor);
    if (!is_external) head += field_head(onnx::TensorProto::kRawDataFieldNumber, bytes);
    const int64_t length = std::ssize(head) + (is_external ? 0 : bytes);
    model_.push_back({field_head(onnx::GraphProto::kInitializerFieldNumber, length) + head,
                      is_external ? nullptr : &stored});
  }
  encoder.encode(draft.graph, "main", graph);
  std::string& start = model_[0].head;
  start = serialized(graph);
  start.insert(0, serialized(describe_model(draft.opset, properties)) +
                      field_head(onnx::ModelProto::kGraphFieldNumber, size_of(model_)));
}

bool Encoding::fits() const {
  // Protobuf's parser keeps a few bytes in reserve, and tools add to a model that they check.
  constexpr int64_t kMargin = 1 << 20;
  return size_of(model_) <= std::numeric_limits<int32_t>::max() - kMargin;
}

void Encoding::write_model(OutputFile& file) const { write(model_, file); }

void Encoding::write_data(OutputFile& file) const { write(data_, file); }

int64_t Encoding::size_of(const std::vector<Piece>& pieces) {
  int64_t bytes = 0;
  for (const auto& [head, tensor] : pieces)
    bytes += std::ssize(head) + (tensor != nullptr ? bytes_in(*tensor) : 0);
  return bytes;
}

void Encoding::write(const std::vector<Piece>& pieces, OutputFile& file) {
  for (const auto& [head, stored] : pieces) {
    file.write(head);
    if (stored != nullptr) file.write(bytes_of(elements_of(*stored)));
  }
}

}  // namespace weft::internal::exporting
