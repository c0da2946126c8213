// Parses a model's file, and reads all of it but the nodes.
#include <limits>
#include <set>

#include <google/protobuf/io/zero_copy_stream_impl.h>

#include "weft/serialization/io/input.h"
#include "weft/serialization/io/protobuf_survey.h"
#include "weft/serialization/onnx/import/containers.h"
#include "weft/serialization/onnx/import/node_reader.h"
#include "weft/serialization/onnx/import/tensor_reader.h"
#include "weft/serialization/onnx/metadata_properties.h"

namespace weft::internal {
namespace {

void require_parsable(int64_t bytes) {
  if (bytes > std::numeric_limits<int>::max())
    throw FormatError("it is over 2 GiB, which an ONNX model cannot be");
}

void require_few_parts(google::protobuf::io::ZeroCopyInputStream& stream) {
  constexpr int64_t kMostParts = 8'000'000;
  if (!has_few_parts(stream, kMostParts, onnx::ModelProto::descriptor()))
    throw FormatError("it has more than the limit of ", kMostParts, " messages and texts");
}

/// Protobuf accepts a file that is cut between two fields. The opsets follow the graph.
void require_whole(bool is_parsed, const onnx::ModelProto& model) {
  if (!is_parsed) throw FormatError("it is not an ONNX model, or is cut short or damaged");
  if (!model.has_graph() || model.opset_import_size() == 0 || model.graph().output_size() == 0) {
    throw FormatError(
        "it is not a whole ONNX model: the graph, its outputs or its opsets are missing");
  }
}

void read_initializers(onnx::GraphProto& graph, const std::optional<DataFolders>& folders,
                       Source& source) {
  for (onnx::TensorProto& stored : *graph.mutable_initializer()) {
    try {
      if (const auto nibbles = retype_nibbles(stored)) source.nibbles[stored.name()] = *nibbles;
      if (!source.initializers.emplace(stored.name(), take_tensor(stored, folders)).second)
        throw FormatError("it is defined twice");
    } catch (const Unsupported& problem) {
      source.refused_initializers[stored.name()] = problem.what();
    } catch (Error& error) {
      error.add_context(join_text("initializer '", stored.name(), '\''));
      throw;
    }
  }
  for (const onnx::SparseTensorProto& stored : graph.sparse_initializer()) {
    source.refused_initializers[stored.values().name()] = "sparse tensors are not supported";
  }
}

void read_ports(const onnx::GraphProto& graph, Source& source) {
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (source.initializers.contains(input.name()) ||
        source.refused_initializers.contains(input.name()))
      continue;
    try {
      source.inputs.push_back({input.name(), read_type(input.type())});
      if (!input.type().tensor_type().has_shape()) source.shapeless_inputs.insert(input.name());
    } catch (const Unsupported& problem) {
      source.refused_inputs[input.name()] = problem.what();
    }
  }
  for (std::set<std::string_view> seen; const onnx::ValueInfoProto& output : graph.output()) {
    if (seen.insert(output.name()).second) source.outputs.push_back(output.name());
  }
  for (const auto* list : {&graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& tensor : *list) {
      try {
        if (tensor.type().tensor_type().has_shape())
          source.declared[tensor.name()] = read_type(tensor.type());
      } catch (const Unsupported&) {
        continue;  // The node that makes it is the one to report.
      }
    }
  }
}

Source read_model(onnx::ModelProto& model, const std::optional<DataFolders>& folders) {
  Source source;
  const int opset = standard_opset(model.opset_import());
  read_initializers(*model.mutable_graph(), folders, source);
  read_ports(model.graph(), source);
  for (const onnx::ValueInfoProto& input : model.graph().input()) {
    if (model.ir_version() >= 4 && source.initializers.contains(input.name()) &&
        !source.nibbles.contains(input.name()))
      source.defaulted_inputs.push_back(input.name());
  }
  NodeReader(source, folders, model.functions()).read_graph(model.graph(), opset);
  sort_nodes(source.nodes);
  spell_out_containers(source);
  std::map<std::string, std::string> properties;
  for (const auto& entry : model.metadata_props()) properties[entry.key()] = entry.value();
  if (!model.doc_string().empty()) properties["onnx.doc_string"] = model.doc_string();
  if (!model.domain().empty()) properties["onnx.domain"] = model.domain();
  if (model.model_version() != 0)
    properties["onnx.model_version"] = join_text(model.model_version());
  source.metadata = from_properties(properties);
  return source;
}

}  // namespace

Source read_source(const std::filesystem::path& path, const DataFolders& folders) {
  const InputFile file(path);
  if (file.kind() != FileKind::Unknown) file.require_kind(FileKind::Onnx);
  require_parsable(file.size());
  {
    // With its usual small buffer, the stream seeks past the weights.
    const Descriptor descriptor(path, O_RDONLY, "open the file");
    google::protobuf::io::FileInputStream skimmed(descriptor.number());
    require_few_parts(skimmed);
  }
  const Descriptor descriptor(path, O_RDONLY, "open the file");
  google::protobuf::io::FileInputStream stream(descriptor.number(), 1 << 20);
  onnx::ModelProto model;
  require_whole(model.ParseFromBoundedZeroCopyStream(&stream, static_cast<int>(file.size())),
                model);
  return read_model(model, folders);
}

Source read_source(std::span<const std::byte> bytes, const std::optional<DataFolders>& folders) {
  require_parsable(std::ssize(bytes));
  google::protobuf::io::ArrayInputStream skimmed(bytes.data(), static_cast<int>(bytes.size()));
  require_few_parts(skimmed);
  onnx::ModelProto model;
  require_whole(model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())), model);
  return read_model(model, folders);
}

}  // namespace weft::internal
