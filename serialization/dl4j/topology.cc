#include "weft/serialization/dl4j/topology.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace weft::internal::dl4j {
namespace {

const std::vector<Setting>& layers_in(const Setting& list) {
  if (list.items().empty()) throw FormatError("the network has no layers");
  if (list.items().size() > Topology::kMostLayers)
    throw FormatError("it has more than the limit of ", Topology::kMostLayers, " layers");
  return list.items();
}

/// A wrapper may leave the name to the layer inside it.
std::string layer_name(const Setting& layer) {
  const Setting& fields = Instance(layer).fields;
  if (fields.find("layerName") != nullptr) return fields.text("layerName");
  for (const char* key : {"underlying", "layer", "fwd"}) {
    if (const Setting* inner = fields.find(key)) return layer_name(*inner);
  }
  return {};
}

Topology read_sequence(const Setting& configuration) {
  const Setting* preprocessors = configuration.find("inputPreProcessors");
  Topology topology;
  std::set<std::string> names;
  for (const Setting& item : layers_in(configuration.at("confs"))) {
    const std::string number = join_text(topology.nodes.size());
    const std::string given = with_context([&] { return "layer " + number; },
                                           [&] { return layer_name(item.at("layer")); });
    const Setting* preprocessor = preprocessors != nullptr ? preprocessors->find(number) : nullptr;
    topology.nodes.push_back({.name = claim_name(given.empty() ? "layer" + number : given, names),
                              .read = [&item, preprocessor](Reading& reading) {
                                return read_configured_layer(item, preprocessor, reading);
                              }});
  }
  topology.inputs = {claim_name("input", names)};
  topology.outputs = topology.inputs;
  for (Topology::Node& node : topology.nodes)
    node.inputs = std::exchange(topology.outputs, {node.name});
  return topology;
}

/// Sorts numbers as a java.util.HashSet yields them, if they were added in the given order.
void sort_as_java_does(std::vector<size_t>& numbers) {
  size_t buckets = 16;
  const auto bucket = [&](size_t number) { return number % buckets; };
  for (auto added = numbers.begin(); added != numbers.end(); ++added) {
    // A table grows when it is three quarters full, and a small one also when a chain passes 8.
    const auto count = static_cast<size_t>(added - numbers.begin()) + 1;
    const bool is_crowded =
        buckets < 64 && std::ranges::count(numbers.begin(), added, bucket(*added), bucket) >= 8;
    if (is_crowded) buckets *= 2;
    if (count > buckets / 4 * 3) buckets *= 2;
  }
  std::ranges::stable_sort(numbers, {}, bucket);
}

/// The inputs and then the vertices, numbered in the file's order.
class Numbering {
 public:
  explicit Numbering(const Topology& topology) : topology_(topology) {
    for (const std::string& name : topology.inputs) add(name);
    for (const Topology::Node& node : topology.nodes) add(node.name);
  }

  size_t of(const std::string& name) const {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) throw FormatError("there is no input or vertex '", name, "'");
    return found->second;
  }

  /// The order that Deeplearning4j works out for a file that gives none: Kahn's.
  std::vector<size_t> computed_order() const {
    std::vector<std::vector<size_t>> readers(numbers_.size());
    std::vector<size_t> waiting(numbers_.size());
    for (const Topology::Node& node : topology_.nodes) {
      const size_t number = of(node.name);
      for (const std::string& input : std::set(node.inputs.begin(), node.inputs.end())) {
        readers[of(input)].push_back(number);
        ++waiting[number];
      }
    }
    std::vector<size_t> order(topology_.inputs.size());
    std::iota(order.begin(), order.end(), 0);
    for (size_t next = 0; next < order.size(); ++next) {
      sort_as_java_does(readers[order[next]]);
      for (const size_t reader : readers[order[next]]) {
        if (--waiting[reader] == 0) order.push_back(reader);
      }
    }
    return order;
  }

  /// The vertices in that order. Throws FormatError unless it is a topological order of them all.
  std::vector<Topology::Node> arrange(const std::vector<size_t>& order) const {
    const size_t first = topology_.inputs.size();
    std::set<std::string> done(topology_.inputs.begin(), topology_.inputs.end());
    std::vector<Topology::Node> nodes;
    for (const size_t number : order) {
      if (number < first) continue;
      const Topology::Node& node = nodes.emplace_back(topology_.nodes[number - first]);
      const auto is_done = [&](const std::string& input) { return done.contains(input); };
      if (!std::ranges::all_of(node.inputs, is_done) || !done.insert(node.name).second)
        throw FormatError("the vertex '", node.name, "' is out of place in the topological order");
    }
    for (const Topology::Node& node : topology_.nodes) {
      if (!done.contains(node.name)) {
        throw FormatError("the vertex '", node.name,
                          "' has no place in the topological order, as happens in a cycle");
      }
    }
    return nodes;
  }

 private:
  void add(const std::string& name) {
    if (!numbers_.emplace(name, numbers_.size()).second)
      throw FormatError("the name '", name, "' is used twice");
  }

  const Topology& topology_;
  std::map<std::string, size_t> numbers_;
};

Topology read_graph(const Setting& configuration) {
  Topology topology = {.inputs = configuration.texts("networkInputs"),
                       .outputs = configuration.texts("networkOutputs")};
  if (topology.inputs.size() > Topology::kMostLayers)
    throw FormatError("it has more than the limit of ", Topology::kMostLayers, " inputs");
  const Setting& wiring = configuration.at("vertexInputs");
  layers_in(wiring);
  for (const Setting& vertex : layers_in(configuration.at("vertices"))) {
    topology.nodes.push_back(
        {vertex.key(), wiring.texts(vertex.key()),
         [&vertex](Reading& reading) { return read_vertex(vertex, reading); }});
    if (topology.nodes.back().inputs.empty())
      throw FormatError("the vertex '", vertex.key(), "' has no inputs");
  }
  const Numbering numbering(topology);
  for (const std::string& output : topology.outputs) numbering.of(output);
  std::vector<size_t> order = numbering.computed_order();
  if (configuration.find("topologicalOrderStr") != nullptr) {
    order.clear();
    for (const std::string& name : configuration.texts("topologicalOrderStr"))
      order.push_back(numbering.of(name));
  }
  topology.nodes = numbering.arrange(order);
  return topology;
}

}  // namespace

Topology Topology::read(const Setting& configuration) {
  if (configuration.find("confs") != nullptr) return read_sequence(configuration);
  if (configuration.find("vertices") != nullptr) return read_graph(configuration);
  throw FormatError("it describes neither a MultiLayerNetwork nor a ComputationGraph");
}

}  // namespace weft::internal::dl4j
