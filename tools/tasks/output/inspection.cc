#include "weft/tools/tasks/inspection.h"

#include <ranges>

#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"
#include "weft/graph/metadata_fields.h"
#include "weft/graph/operation_counts.h"
#include "weft/graph/wiring.h"
#include "weft/tools/tasks/output/json.h"
#include "weft/tools/tasks/output/preprocessing.h"
#include "weft/tools/tasks/random_batch.h"

namespace weft::tasks {
namespace {

Json ports_json(const std::vector<NamedType>& ports) {
  Json list = Json::array();
  for (const auto& [name, type] : ports) {
    Json shape = Json::array();
    for (const Size& size : type.sizes) {
      shape.push_back(size.is_number() ? Json(size.number())
                      : size.is_name() ? Json(size.name())
                                       : Json());
    }
    list.push_back({{"name", name}, {"dtype", to_string(type.dtype)}, {"shape", shape}});
  }
  return list;
}

Json attributes_json(const Attributes& attributes) {
  const auto convert = []<typename T>(const T& value) -> Json {
    if constexpr (std::same_as<T, Tensor>) {
      return describe(value);
    } else if constexpr (std::same_as<T, internal::FunctionPointer>) {
      return "function";
    } else {
      return value;
    }
  };
  Json object = Json::object();
  for (const auto& [name, attribute] : attributes) {
    // The importer keeps notes for the exporter under such names.
    if (!name.starts_with("onnx.")) object[name] = std::visit(convert, attribute);
  }
  return object;
}

/// Of one call.
struct Work {
  Shapes shapes;
  std::map<std::string, internal::VertexWork> by_vertex;
  int64_t total = 0;
};

/// Nothing if the graph refuses the sizes that were assumed for it.
std::optional<Work> count_work(const ComputationGraph& graph, const Shapes& given) {
  Work work = {complete_shapes(graph, given, 1)};
  try {
    work.by_vertex = internal::count_operations(graph, work.shapes);
  } catch (const Error&) {
    if (!given.empty()) throw;
    return {};
  }
  for (const auto& [name, vertex] : work.by_vertex) work.total += vertex.multiply_adds;
  return work;
}

std::map<std::string, int64_t> count_types(const ComputationGraph& graph) {
  std::map<std::string, int64_t> counts;
  for (const GraphNode& node : graph.nodes()) ++counts[node.vertex.type()];
  return counts;
}

template <typename T>
Json setting_json(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return internal::stored_name(value);
  } else if constexpr (std::is_constructible_v<Json, T>) {
    return value;
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(setting_json(element));
    return list;
  } else {
    Json object = Json::object();
    internal::metadata_fields(value, [&](const auto& field, const auto& member) {
      object[field.name] = setting_json(member);
    });
    return object;
  }
}

Json model_json(const ComputationGraph& graph, const std::optional<Work>& work) {
  Json vertices = Json::array();
  for (const GraphNode& node : graph.nodes()) {
    vertices.push_back(
        {{"name", node.name},
         {"type", node.vertex.type()},
         {"inputs", node.inputs},
         {"outputs", ports_json(node.outputs)},
         {"attributes", attributes_json(node.vertex.attributes())},
         {"weights", node.weights},
         {"parameters", internal::count_parameters(graph, node)},
         {"multiply_adds", work ? Json(work->by_vertex.at(node.name).multiply_adds) : Json()},
         {"frozen", node.frozen}});
  }
  const Metadata& metadata = graph.metadata();
  Json text = metadata.text ? setting_json(*metadata.text) : Json();
  if (metadata.text) text["tokenizer"] = !metadata.text->tokenizer.empty();
  return {{"inputs", ports_json(graph.inputs())},
          {"outputs", ports_json(graph.outputs())},
          {"parameters", graph.num_parameters()},
          {"trained_parameters", graph.num_trained_parameters()},
          {"multiply_adds", work ? Json(work->total) : Json()},
          {"counted_shapes", work ? shapes_json(work->shapes) : Json()},
          {"vertex_types", count_types(graph)},
          {"class_names", metadata.class_names},
          {"image", metadata.image ? setting_json(*metadata.image) : Json()},
          {"table", metadata.table ? setting_json(*metadata.table) : Json()},
          {"text", text},
          {"properties", metadata.properties},
          {"vertices", vertices}};
}

std::string interface_text(const ComputationGraph& graph) {
  constexpr size_t kLongestProperty = 200;
  std::vector<text::Row> rows;
  for (const auto& [name, type] : graph.inputs()) {
    rows.push_back({"input", join_text(name, " ", type)});
  }
  for (const auto& [name, type] : graph.outputs()) {
    rows.push_back({"output", join_text(name, " ", type)});
  }
  const Metadata& metadata = graph.metadata();
  if (metadata.image) rows.push_back({"pictures", in_words(*metadata.image)});
  if (metadata.text) rows.push_back({"text", in_words(*metadata.text)});
  if (metadata.table) {
    for (const TableColumn& column : metadata.table->columns) {
      rows.push_back({"column", in_words(column)});
    }
    if (const auto& markers = metadata.table->missing_markers; !markers.empty())
      rows.push_back({"missing", text::list_of(markers)});
    if (!metadata.table->target.empty()) rows.push_back({"target", metadata.table->target});
    for (const TableTarget& target : metadata.table->further_targets)
      rows.push_back({"target", target.name + (target.class_names.empty()
                                                   ? ""
                                                   : ": " + text::list_of(target.class_names))});
  }
  if (!metadata.class_names.empty())
    rows.push_back({"classes", text::list_of(metadata.class_names)});
  for (const auto& [name, value] : metadata.properties) {
    const bool is_long = value.size() > kLongestProperty;
    rows.push_back(
        {name, is_long ? join_text("(", text::grouped(std::ssize(value)), " bytes)") : value});
  }
  return text::aligned({rows});
}

/// Sizes that follow from open ones are those of the counted call.
TensorType shown_type(const GraphNode& node, const std::optional<Work>& work) {
  TensorType type = node.outputs[0].type;
  for (int axis = 0; work && axis < type.rank(); ++axis) {
    if (type[axis] == Size()) type.sizes[axis] = work->by_vertex.at(node.name).type[axis];
  }
  return type;
}

std::string vertices_text(const ComputationGraph& graph, const std::optional<Work>& work) {
  const auto unless_zero = [](int64_t count) { return count == 0 ? "" : text::grouped(count); };
  text::Table table = {
      {{"vertex", "type", "output", "parameters", "multiply-adds", "inputs"}}, 3, 5};
  for (const GraphNode& node : graph.nodes()) {
    const int64_t parameters = internal::count_parameters(graph, node);
    table.rows.push_back(
        {node.name, node.vertex.type(), to_string(shown_type(node, work)),
         unless_zero(parameters) + (node.frozen && parameters > 0 ? " frozen" : ""),
         unless_zero(work ? work->by_vertex.at(node.name).multiply_adds : 0),
         text::list_of(node.inputs)});
  }
  return text::aligned(table);
}

std::string totals_text(const ComputationGraph& graph, const std::optional<Work>& work) {
  std::vector<std::string> types;
  for (const auto& [type, count] : count_types(graph)) types.push_back(join_text(count, ' ', type));
  std::string operations = "not counted; give the inputs' sizes with `.shapes`";
  if (work) {
    operations = text::grouped(work->total);
    for (const char* word = " for "; const NamedType& input : graph.inputs()) {
      operations +=
          join_text(std::exchange(word, ", "), input.name, ' ', work->shapes.at(input.name));
    }
  }
  return text::aligned(
      {{{"vertices", text::list_of(types, types.size())},
        {"parameters", join_text(text::grouped(graph.num_parameters()), ", of which ",
                                 text::grouped(graph.num_trained_parameters()), " are trained")},
        {"multiply-adds", operations}}});
}

}  // namespace

std::string inspect(const ComputationGraph& model, const Shapes& shapes) {
  const std::optional<Work> work = count_work(model, shapes);
  return join_text(interface_text(model), '\n', vertices_text(model, work), '\n',
                   totals_text(model, work));
}

std::string inspect_as_json(const ComputationGraph& model, const Shapes& shapes) {
  return json_document(model_json(model, count_work(model, shapes)));
}

}  // namespace weft::tasks
