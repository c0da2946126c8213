// A checksum shows that a file is as it was written, not that its writer was right. So every
// position is checked here, and ops and vertices go through the builders that check a user's.
#include "weft/core/system/prefault.h"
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

template <typename Field>
std::vector<typename Field::value_type> to_vector(const Field& field) {
  return {field.begin(), field.end()};
}

void require_new(bool is_new, std::string_view what, std::string_view name) {
  if (!is_new) throw FormatError("the ", what, " '", name, "' appears twice");
}

template <typename T>
const T& element_at(const std::vector<T>& elements, uint32_t position, std::string_view what) {
  if (position >= elements.size()) {
    throw FormatError(what, " ", position, " is used where there are only ", elements.size());
  }
  return elements[position];
}

Sizes read_sizes(const Repeated<proto::Size>& stored) {
  Sizes sizes;
  for (const proto::Size& size : stored) {
    sizes.push_back(size.has_number() ? Size(size.number()) : Size(size.name()));
  }
  return sizes;
}

TensorType read_type(const proto::TensorType& stored) {
  TensorType type = {.dtype = parse_dtype(stored.dtype()), .sizes = read_sizes(stored.sizes())};
  AxisVector known;
  for (const Size& size : type.sizes) known.push_back(size.is_number() ? size.number() : 1);
  stored_bytes(type.dtype, Shape(known));
  if (stored.has_contents()) {
    type.contents = read_sizes(stored.contents().elements());
    if (!type.is_concrete() || type.shape().num_elements() != std::ssize(*type.contents)) {
      throw FormatError("the type ", type, " lists ", type.contents->size(), " elements");
    }
  }
  return type;
}

/// Reads the messages that refer to tensors.
class Decoder {
 public:
  explicit Decoder(std::vector<Tensor> tensors) : tensors_(std::move(tensors)) {}

  ModelContent run(const proto::ModelFile& file) const {
    GraphData data = read_graph(file.graph());
    data.metadata = read_metadata(file.metadata());
    ModelContent content = {.graph = assemble(std::move(data))};
    if (file.has_training()) content.training = read_training(file.training());
    return content;
  }

 private:
  const Tensor& tensor(uint32_t position) const { return element_at(tensors_, position, "tensor"); }

  GraphData read_graph(const proto::Graph& stored) const {
    GraphData data;
    for (const auto& input : stored.inputs()) {
      data.inputs.push_back({input.name(), read_type(input.type())});
    }
    for (const proto::Vertex& vertex : stored.vertices()) {
      const auto place = [&] { return join_text("vertex '", vertex.name(), "'"); };
      data.nodes.push_back(with_context(place, [&] { return read_vertex(vertex); }));
    }
    for (const proto::Graph::Port& output : stored.outputs()) {
      data.outputs.push_back({output.name(), read_type(output.type())});
    }
    for (const proto::NamedTensor& weight : stored.weights()) {
      const Weight value = {.tensor = tensor(weight.tensor())};
      require_new(data.weights.emplace(weight.name(), value).second, "weight", weight.name());
    }
    for (const auto& steps : stored.quantized()) {
      const auto weight = data.weights.find(steps.name());
      if (weight == data.weights.end())
        throw FormatError("there is no weight '", steps.name(), "' to be quantised");
      require_new(!weight->second.steps, "quantised weight", steps.name());
      weight->second.steps = {steps.bits(),
                              steps.axis(),
                              steps.block(),
                              steps.rounds_input(),
                              steps.has_scales() ? tensor(steps.scales()) : Tensor(),
                              steps.has_zeros() ? tensor(steps.zeros()) : Tensor()};
    }
    for (const auto& sharing : stored.shared()) {
      const bool is_new = data.shared.emplace(sharing.name(), sharing.owner()).second;
      require_new(is_new, "shared name", sharing.name());
    }
    for (const auto& adapter : stored.adapters())
      require_new(data.adapters.emplace(adapter.name(), adapter.factor()).second, "adapter",
                  adapter.name());
    return data;
  }

  GraphNode read_vertex(const proto::Vertex& stored) const {
    const StoredVertex vertex = {
        .type = stored.type(),
        .attributes = read_attributes(stored.attributes()),
        .ops = {stored.has_inference() ? read_function(stored.inference()) : nullptr,
                stored.has_training() ? read_function(stored.training()) : nullptr,
                stored.full_names()}};
    return {.name = stored.name(),
            .vertex = restore_vertex(vertex),
            .inputs = to_vector(stored.inputs()),
            .frozen = stored.frozen(),
            .statistics_held = stored.statistics_held(),
            .exceptions = to_vector(stored.exceptions())};
  }

  TrainingRecord read_training(const proto::TrainingState& stored) const {
    TrainingRecord record = {.values = read_attributes(stored.values())};
    for (const proto::NamedTensor& named : stored.tensors()) {
      require_new(record.tensors.find(named.name()) == nullptr, "training tensor", named.name());
      record.tensors.set(named.name(), tensor(named.tensor()));
    }
    return record;
  }

  Attributes read_attributes(const Repeated<proto::Attribute>& stored) const {
    Attributes attributes;
    for (const proto::Attribute& attribute : stored) {
      require_new(!attributes.contains(attribute.name()), "attribute", attribute.name());
      attributes.set(attribute.name(), read_attribute(attribute));
    }
    return attributes;
  }

  Attribute read_attribute(const proto::Attribute& stored) const {
    if (stored.has_integer()) return stored.integer();
    if (stored.has_real()) return stored.real();
    if (stored.has_text()) return stored.text();
    if (stored.has_integers()) return to_vector(stored.integers().values());
    if (stored.has_reals()) return to_vector(stored.reals().values());
    if (stored.has_texts()) return to_vector(stored.texts().values());
    if (stored.has_tensor()) return tensor(stored.tensor());
    if (stored.has_function()) return read_function(stored.function());
    throw FormatError("the attribute '", stored.name(), "' has no value of a known kind");
  }

  FunctionPointer read_function(const proto::Function& stored) const {
    FunctionBuilder builder;
    Values values;
    for (const auto& input : stored.inputs()) {
      const Role role = parse_role(input.role());
      require_new(!find_port(builder.function().inputs, role, input.name()), "input", input.name());
      values.push_back(builder.input(role, input.name(), read_type(input.type())));
    }
    for (const uint32_t position : stored.constants()) {
      values.push_back(builder.constant(tensor(position)));
    }
    for (const auto& node : stored.nodes()) {
      const Op& op = find_op(node.op());
      if (op.compiler_only) throw FormatError("no file may hold the op '", op.name, "'");
      Values inputs;
      for (const uint32_t input : node.inputs())
        inputs.push_back(element_at(values, input, "value"));
      const Values results = builder.emit(op, inputs, read_attributes(node.attributes()));
      if (results.size() != node.result_count()) {
        throw FormatError("the op '", op.name, "' has ", results.size(), " results, not ",
                          node.result_count());
      }
      values.insert(values.end(), results.begin(), results.end());
    }
    for (const auto& output : stored.outputs()) {
      const Role role = parse_role(output.role());
      require_new(!find_port(builder.function().outputs, role, output.name()), "output",
                  output.name());
      builder.output(role, output.name(), element_at(values, output.value(), "value"));
    }
    return std::make_shared<const Function>(builder.finish());
  }

  std::vector<Tensor> tensors_;
};

proto::ModelFile parse_description(const std::string& bytes) {
  if (!has_few_parts(bytes, kMostDescriptionParts))
    throw FormatError("its description has more than the limit of ", kMostDescriptionParts,
                      " parts");
  proto::ModelFile description;
  if (!description.ParseFromString(bytes) || !description.has_graph())
    throw FormatError("the description of the graph does not follow the schema");
  return description;
}

/// The name of the tensor at `position`, for messages.
std::string tensor_label(const proto::ModelFile& file, size_t position) {
  for (const auto* list : {&file.graph().weights(), &file.training().tensors()}) {
    for (const proto::NamedTensor& named : *list) {
      if (named.tensor() == position) return join_text("tensor '", named.name(), "'");
    }
  }
  return join_text("tensor ", position);
}

}  // namespace

ModelContent decode(ContainerReader& file) {
  const proto::ModelFile description = parse_description(file.read_description());
  std::vector<Tensor> tensors(description.tensors_size());
  const auto for_each_tensor = [&](const auto& body) {
    for (int i = 0; i < std::ssize(tensors); ++i)
      with_context([&] { return tensor_label(description, i); }, [&] { body(i); });
  };
  for_each_tensor([&](int i) {
    const proto::Tensor& stored = description.tensors(i);
    tensors[i] = file.make_room(parse_dtype(stored.dtype()), Shape(to_vector(stored.shape())));
  });
  {
    const Prefault prefault(tensors);
    for_each_tensor([&](int i) { file.read_tensor(tensors[i]); });
  }
  file.finish();
  return Decoder(std::move(tensors)).run(description);
}

}  // namespace weft::internal
