#include <limits>
#include <map>

#include "weft/graph/graph_data.h"
#include "weft/graph/vertices/stored_vertex.h"
#include "weft/ops/ir/op.h"
#include "weft/proto/model_file.pb.h"
#include "weft/serialization/io/protobuf_survey.h"
#include "weft/serialization/native/description.h"
#include "weft/serialization/native/metadata_message.h"

namespace weft::internal {
namespace {

template <typename Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

template <typename Range, typename Field>
void copy_all(const Range& values, Field* field) {
  field->Add(values.begin(), values.end());
}

void write(const Sizes& sizes, Repeated<proto::Size>* out) {
  for (const Size& size : sizes) {
    proto::Size* added = out->Add();
    if (size.is_number()) added->set_number(size.number());
    if (size.is_name()) added->set_name(size.name());
  }
}

void write(const TensorType& type, proto::TensorType* out) {
  out->set_dtype(std::string(to_string(type.dtype)));
  write(type.sizes, out->mutable_sizes());
  if (type.contents) write(*type.contents, out->mutable_contents()->mutable_elements());
}

void write(const NamedType& port, proto::Graph::Port* out) {
  out->set_name(port.name);
  write(port.type, out->mutable_type());
}

/// A function merges equal small constants, so which of them share memory changes on loading.
constexpr int64_t kSmallestShared = 256;

/// Fills the messages that refer to tensors, and lists those tensors.
class Encoder {
 public:
  Description run(const ModelContent& content) {
    write_graph(content.graph, file_.mutable_graph());
    write_metadata(content.graph.metadata(), file_.mutable_metadata());
    if (content.training) {
      proto::TrainingState* out = file_.mutable_training();
      for (const auto& [name, tensor] : content.training->tensors) {
        write_named(name, tensor, out->add_tensors());
      }
      write_attributes(content.training->values, out->mutable_values());
    }
    if (file_.ByteSizeLong() > std::numeric_limits<int32_t>::max()) {
      throw Unsupported("the graph's names and settings take over 2 GiB");
    }
    std::string bytes = file_.SerializeAsString();
    if (!has_few_parts(bytes, kMostDescriptionParts))
      throw Unsupported("the graph has over ", kMostDescriptionParts, " names, settings and ops");
    return {std::move(bytes), std::move(tensors_)};
  }

 private:
  uint32_t list(const Tensor& tensor) {
    proto::Tensor* out = file_.add_tensors();
    out->set_dtype(std::string(to_string(tensor.dtype())));
    copy_all(tensor.shape(), out->mutable_shape());
    tensors_.push_back(tensor);
    return tensors_.size() - 1;
  }

  /// For constants, which several vertices may hold, each in its attributes and in its ops.
  uint32_t list_once(const Tensor& tensor) {
    if (!tensor.is_contiguous() || tensor.num_bytes() < kSmallestShared) return list(tensor);
    const auto [entry, is_new] = constants_.try_emplace({tensor.data(), describe(tensor)});
    if (is_new) entry->second = list(tensor);
    return entry->second;
  }

  void write_named(const std::string& name, const Tensor& tensor, proto::NamedTensor* out) {
    out->set_name(name);
    out->set_tensor(list(tensor));
  }

  void write_graph(const ComputationGraph& graph, proto::Graph* out) {
    for (const auto& [name, weight] : graph.data().weights) {
      write_named(name, weight.tensor.get(), out->add_weights());
      if (!weight.steps) continue;
      auto* steps = out->add_quantized();
      steps->set_name(name);
      steps->set_bits(weight.steps->bits);
      steps->set_axis(weight.steps->axis);
      steps->set_block(weight.steps->block);
      steps->set_rounds_input(weight.steps->rounds_input);
      if (weight.is_quantized()) steps->set_scales(list(weight.steps->scales));
      if (weight.steps->bits == 4) steps->set_zeros(list(weight.steps->zeros));
    }
    for (const NamedType& input : graph.inputs()) write(input, out->add_inputs());
    const std::vector<StoredVertex> stored = store_vertices(graph);
    for (size_t index = 0; index < stored.size(); ++index) {
      const GraphNode& node = graph.nodes()[index];
      with_context([&] { return join_text("vertex '", node.name, "'"); },
                   [&] { write_vertex(node, stored[index], out->add_vertices()); });
    }
    for (const NamedType& output : graph.outputs()) write(output, out->add_outputs());
    for (const auto& [name, owner] : graph.data().shared) {
      auto* sharing = out->add_shared();
      sharing->set_name(name);
      sharing->set_owner(owner);
    }
    for (const auto& [name, factor] : graph.data().adapters) {
      auto* adapter = out->add_adapters();
      adapter->set_name(name);
      adapter->set_factor(factor);
    }
  }

  void write_vertex(const GraphNode& node, const StoredVertex& stored, proto::Vertex* out) {
    out->set_name(node.name);
    out->set_type(stored.type);
    copy_all(node.inputs, out->mutable_inputs());
    write_attributes(stored.attributes, out->mutable_attributes());
    if (node.frozen) out->set_frozen(true);
    if (node.statistics_held) out->set_statistics_held(true);
    copy_all(node.exceptions, out->mutable_exceptions());
    if (stored.ops.inference) write_function(*stored.ops.inference, out->mutable_inference());
    if (stored.ops.training) write_function(*stored.ops.training, out->mutable_training());
    if (stored.ops.has_full_names) out->set_full_names(true);
  }

  void write_attributes(const Attributes& attributes, Repeated<proto::Attribute>* out) {
    for (const auto& [name, attribute] : attributes) {
      proto::Attribute* added = out->Add();
      added->set_name(name);
      std::visit([&](const auto& value) { set(*added, value); }, attribute);
    }
  }

  static void set(proto::Attribute& out, int64_t value) { out.set_integer(value); }
  static void set(proto::Attribute& out, double value) { out.set_real(value); }
  static void set(proto::Attribute& out, const std::string& value) { out.set_text(value); }
  static void set(proto::Attribute& out, const std::vector<int64_t>& values) {
    copy_all(values, out.mutable_integers()->mutable_values());
  }
  static void set(proto::Attribute& out, const std::vector<double>& values) {
    copy_all(values, out.mutable_reals()->mutable_values());
  }
  static void set(proto::Attribute& out, const std::vector<std::string>& values) {
    copy_all(values, out.mutable_texts()->mutable_values());
  }
  void set(proto::Attribute& out, const Tensor& tensor) { out.set_tensor(list_once(tensor)); }
  void set(proto::Attribute& out, const FunctionPointer& function) {
    if (!function) throw InvalidArgument("the attribute '", out.name(), "' holds no function");
    write_function(*function, out.mutable_function());
  }

  void write_function(const Function& function, proto::Function* out) {
    if (++depth_ > kMaxFunctionDepth) {
      throw Unsupported("functions are nested more than ", kMaxFunctionDepth, " deep");
    }
    std::vector<uint32_t> numbers(function.values.size());
    uint32_t next = 0;
    for (const Port& port : function.inputs) {
      numbers[port.value] = next++;
      write(function.type(port.value), write_port(port, out->add_inputs())->mutable_type());
    }
    const std::vector<int> uses = count_uses(function);
    for (size_t value = 0; value < function.values.size(); ++value) {
      if (!function.values[value].constant || uses[value] == 0) continue;
      numbers[value] = next++;
      out->add_constants(list_once(*function.values[value].constant));
    }
    for (const Node& node : function.nodes) {
      if (node.op->compiler_only) throw Unsupported("the op '", node.op->name, "' is never saved");
      auto* added = out->add_nodes();
      added->set_op(std::string(node.op->name));
      for (const ValueId input : node.inputs) added->add_inputs(numbers[input]);
      write_attributes(node.attributes, added->mutable_attributes());
      added->set_result_count(node.results.size());
      for (const ValueId result : node.results) numbers[result] = next++;
    }
    for (const Port& port : function.outputs) {
      write_port(port, out->add_outputs())->set_value(numbers[port.value]);
    }
    --depth_;
  }

  template <typename Message>
  static Message* write_port(const Port& port, Message* out) {
    out->set_role(std::string(to_string(port.role)));
    out->set_name(port.name);
    return out;
  }

  proto::ModelFile file_;
  std::vector<Tensor> tensors_;
  std::map<std::pair<const void*, std::string>, uint32_t> constants_;
  int depth_ = 0;
};

}  // namespace

Description encode(const ModelContent& content) { return Encoder().run(content); }

}  // namespace weft::internal
