// weft inspect: what a model takes, gives and is made of.
#include <iostream>
#include <memory>

#include "tools/cli/command.h"
#include "tools/cli/models/random_batch.h"
#include "tools/cli/models/structure.h"
#include "tools/cli/output/drawing.h"
#include "tools/cli/output/json.h"
#include "tools/cli/output/preprocessing.h"
#include "tools/cli/output/text.h"
#include "weft/graph/metadata_fields.h"
#include "weft/graph/operation_counts.h"
#include "weft/serialization/model_file.h"

namespace weft::cli {
namespace {

struct Settings {
  std::string model;
  bool json = false;
  bool dot = false;
  std::vector<std::string> shapes;
};

Json to_json(const std::vector<NamedType>& ports) {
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

Json to_json(const Attributes& attributes) {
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

Json to_json(const ComputationGraph& graph, const std::optional<Work>& work) {
  Json vertices = Json::array();
  for (const GraphNode& node : graph.nodes()) {
    vertices.push_back(
        {{"name", node.name},
         {"type", node.vertex.type()},
         {"inputs", node.inputs},
         {"outputs", to_json(node.outputs)},
         {"attributes", to_json(node.vertex.attributes())},
         {"weights", node.weights},
         {"parameters", count_parameters(graph, node)},
         {"multiply_adds", work ? Json(work->by_vertex.at(node.name).multiply_adds) : Json()},
         {"frozen", node.frozen}});
  }
  const Metadata& metadata = graph.metadata();
  return {{"inputs", to_json(graph.inputs())},
          {"outputs", to_json(graph.outputs())},
          {"parameters", graph.num_parameters()},
          {"trained_parameters", graph.num_trained_parameters()},
          {"multiply_adds", work ? Json(work->total) : Json()},
          {"counted_shapes", work ? shapes_json(work->shapes) : Json()},
          {"vertex_types", count_types(graph)},
          {"class_names", metadata.class_names},
          {"image", metadata.image ? setting_json(*metadata.image) : Json()},
          {"table", metadata.table ? setting_json(*metadata.table) : Json()},
          {"properties", metadata.properties},
          {"vertices", vertices}};
}

void print_interface(const ComputationGraph& graph) {
  constexpr size_t kLongestProperty = 200;
  std::vector<Row> rows;
  for (const auto& [name, type] : graph.inputs()) {
    rows.push_back({"input", join_text(name, " ", type)});
  }
  for (const auto& [name, type] : graph.outputs()) {
    rows.push_back({"output", join_text(name, " ", type)});
  }
  const Metadata& metadata = graph.metadata();
  if (metadata.image) rows.push_back({"pictures", in_words(*metadata.image)});
  if (metadata.table) {
    for (const TableColumn& column : metadata.table->columns) {
      rows.push_back({"column", in_words(column)});
    }
    if (!metadata.table->target.empty()) rows.push_back({"target", metadata.table->target});
  }
  if (!metadata.class_names.empty()) rows.push_back({"classes", list_of(metadata.class_names)});
  for (const auto& [name, value] : metadata.properties) {
    const bool is_long = value.size() > kLongestProperty;
    rows.push_back({name, is_long ? join_text("(", grouped(std::ssize(value)), " bytes)") : value});
  }
  std::cout << aligned({rows});
}

/// Sizes that follow from open ones are those of the counted call.
TensorType shown_type(const GraphNode& node, const std::optional<Work>& work) {
  TensorType type = node.outputs[0].type;
  for (int axis = 0; work && axis < type.rank(); ++axis) {
    if (type[axis] == Size()) type.sizes[axis] = work->by_vertex.at(node.name).type[axis];
  }
  return type;
}

void print_vertices(const ComputationGraph& graph, const std::optional<Work>& work) {
  const auto unless_zero = [](int64_t count) { return count == 0 ? "" : grouped(count); };
  Table table = {{{"vertex", "type", "output", "parameters", "multiply-adds", "inputs"}}, 3, 5};
  for (const GraphNode& node : graph.nodes()) {
    const int64_t parameters = count_parameters(graph, node);
    table.rows.push_back(
        {node.name, node.vertex.type(), to_string(shown_type(node, work)),
         unless_zero(parameters) + (node.frozen && parameters > 0 ? " frozen" : ""),
         unless_zero(work ? work->by_vertex.at(node.name).multiply_adds : 0),
         list_of(node.inputs)});
  }
  std::cout << aligned(table);
}

void print_totals(const ComputationGraph& graph, const std::optional<Work>& work) {
  std::vector<std::string> types;
  for (const auto& [type, count] : count_types(graph)) types.push_back(join_text(count, ' ', type));
  std::string operations = "not counted; give the inputs' sizes with --shape";
  if (work) {
    operations = grouped(work->total);
    for (const char* word = " for "; const NamedType& input : graph.inputs()) {
      operations +=
          join_text(std::exchange(word, ", "), input.name, ' ', work->shapes.at(input.name));
    }
  }
  std::cout << aligned(
      {{{"vertices", list_of(types, types.size())},
        {"parameters", join_text(grouped(graph.num_parameters()), ", of which ",
                                 grouped(graph.num_trained_parameters()), " are trained")},
        {"multiply-adds", operations}}});
}

void inspect(const Settings& settings) {
  if (settings.json && settings.dot) throw UsageError("give --json or --dot, not both");
  const Shapes given = parse_shapes(settings.shapes);
  const ComputationGraph graph = load(settings.model);
  if (settings.dot) return print_drawing(std::cout, graph);
  const std::optional<Work> work = count_work(graph, given);
  if (settings.json) return print_json(to_json(graph, work));
  print_interface(graph);
  std::cout << '\n';
  print_vertices(graph, work);
  std::cout << '\n';
  print_totals(graph, work);
}

}  // namespace

Command inspect_command() {
  const auto settings = std::make_shared<Settings>();
  return {.name = "inspect",
          .summary = "Describe a model's inputs, outputs and vertices",
          .example = "weft inspect resnet18.onnx --dot | dot -Tsvg > resnet18.svg",
          .options = {model_argument(&settings->model),
                      {"--json", "", &settings->json, "Print one JSON object"},
                      {"--dot", "", &settings->dot, "Print a drawing for Graphviz"},
                      {"--shape", "NAME=1,3,224,224", &settings->shapes,
                       "An input's sizes, for counting operations"}},
          .run = [settings] { inspect(*settings); }};
}

}  // namespace weft::cli
