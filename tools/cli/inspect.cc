// weft inspect: what a model takes, gives and is made of.
#include <memory>

#include "tools/cli/command.h"
#include "tools/cli/json.h"
#include "tools/cli/text.h"
#include "weft/serialization/model_file.h"

namespace weft::cli {
namespace {

struct Settings {
  std::string model;
  bool json = false;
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
  for (const auto& [name, attribute] : attributes) object[name] = std::visit(convert, attribute);
  return object;
}

Json to_json(const ComputationGraph& graph) {
  Json vertices = Json::array();
  for (const GraphNode& node : graph.nodes()) {
    vertices.push_back({{"name", node.name},
                        {"type", node.vertex.type()},
                        {"inputs", node.inputs},
                        {"outputs", to_json(node.outputs)},
                        {"attributes", to_json(node.vertex.attributes())},
                        {"weights", node.weights},
                        {"frozen", node.frozen}});
  }
  const Metadata& metadata = graph.metadata();
  Json image;
  if (metadata.image) {
    image = {{"scale", metadata.image->scale},
             {"mean", metadata.image->mean},
             {"deviation", metadata.image->deviation}};
  }
  return {{"inputs", to_json(graph.inputs())},
          {"outputs", to_json(graph.outputs())},
          {"parameters", graph.num_parameters()},
          {"trained_parameters", graph.num_trained_parameters()},
          {"class_names", metadata.class_names},
          {"image", image},
          {"properties", metadata.properties},
          {"vertices", vertices}};
}

std::string list_classes(const std::vector<std::string>& names) {
  constexpr size_t kMostShown = 20;
  std::string text;
  for (size_t index = 0; index < std::min(names.size(), kMostShown); ++index) {
    text += join_text(index == 0 ? "" : ", ", names[index]);
  }
  if (names.size() > kMostShown) text += join_text(" and ", names.size() - kMostShown, " more");
  return text;
}

std::string formula(const ImagePreprocessing& image) {
  std::string text = join_text("pixel * ", static_cast<float>(image.scale));
  if (!image.mean.empty()) text += join_text(" - ", image.mean);
  return image.deviation.empty() ? text : join_text("(", text, ") / ", image.deviation);
}

void print_text(const ComputationGraph& graph) {
  std::vector<Row> rows;
  for (const auto& [name, type] : graph.inputs())
    rows.push_back({"input", join_text(name, " ", type)});
  for (const auto& [name, type] : graph.outputs()) {
    rows.push_back({"output", join_text(name, " ", type)});
  }
  const Metadata& metadata = graph.metadata();
  if (metadata.image) rows.push_back({"pictures", formula(*metadata.image)});
  if (!metadata.class_names.empty())
    rows.push_back({"classes", list_classes(metadata.class_names)});
  for (const auto& [name, value] : metadata.properties) rows.push_back({name, value});
  print_table(std::cout, rows);
  std::cout << '\n' << printable_lines(graph.summary());
}

}  // namespace

Command inspect_command() {
  const auto settings = std::make_shared<Settings>();
  return {.name = "inspect",
          .summary = "Describe a model's inputs, outputs and vertices",
          .example = "weft inspect fashion.weft",
          .options = {{"MODEL", "", &settings->model, "A .weft file"},
                      {"--json", "", &settings->json, "Print one JSON object"}},
          .run = [settings] {
            const ComputationGraph graph = load(settings->model);
            settings->json ? print_json(to_json(graph)) : print_text(graph);
          }};
}

}  // namespace weft::cli
