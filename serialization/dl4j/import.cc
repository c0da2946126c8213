#include "weft/serialization/dl4j/import.h"

#include <algorithm>
#include <map>

#include "weft/core/system/log.h"
#include "weft/graph/evaluation/predictions.h"
#include "weft/graph/metadata_fields.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/serialization/dl4j/archive.h"
#include "weft/serialization/dl4j/input_types.h"
#include "weft/serialization/dl4j/training.h"

namespace weft::internal::dl4j {
namespace {

std::string about_layer(const Topology::Node& node) { return join_text("layer '", node.name, "'"); }

/// Reads every layer before it refuses any, so that one report names them all.
std::vector<Step> read_steps(const Topology& topology, Reading& reading) {
  std::vector<Step> steps;
  std::string report;
  for (const Topology::Node& node : topology.nodes) {
    try {
      steps.push_back(
          with_context([&] { return about_layer(node); }, [&] { return node.read(reading); }));
    } catch (const Unsupported& error) {
      report += join_text("\n  ", error.what());
    }
  }
  if (report.empty()) return steps;
  const size_t refused = topology.nodes.size() - steps.size();
  throw Unsupported(refused, refused == 1 ? " layer" : " layers", " cannot be imported:", report);
}

/// coefficients.bin, read as far as its elements.
struct Coefficients {
  explicit Coefficients(const Archive& archive) {
    if (archive.has("noParams.marker")) return;
    about(kCoefficients, [&] {
      input = archive.open(kCoefficients);
      header = ArrayHeader::read(*input);
    });
  }

  void read_into(Parameters& parameters) const {
    about(kCoefficients, [&] {
      if (input) return parameters.read(*input, header);
      if (parameters.claimed() > 0) {
        throw FormatError("it holds no parameters, but the configuration needs ",
                          parameters.claimed());
      }
    });
  }

  /// Null for a model without parameters.
  std::unique_ptr<Input> input;
  ArrayHeader header;
};

std::optional<bool> is_from_milestone(const Archive& archive, const Coefficients& coefficients) {
  if (!archive.has(kRelease.name)) {
    // Every release up to 1.0.0-M1 writes a matrix of one row.
    return coefficients.header.shape.rank() == 1 ? std::optional(true) : std::nullopt;
  }
  return about(kRelease, [&] {
    std::string text = bare_name(archive.read_text(kRelease), "");
    std::erase(text, '\0');  // Windows PowerShell writes UTF-16.
    if (text.find("beta") != std::string::npos) return false;
    if (text.find("m1") != std::string::npos || text.find("m2") != std::string::npos) return true;
    throw FormatError("it should name a release such as 1.0.0-beta7 or 1.0.0-M2");
  });
}

Normalizer read_normalizer(const Archive& archive, const Topology& topology) {
  if (!archive.has(kNormalizerEntry.name)) return {};
  return about(kNormalizerEntry, [&] {
    Normalizer normalizer = Normalizer::read(*archive.open(kNormalizerEntry));
    const auto require_within = [](const auto& scalings, size_t count, std::string_view noun) {
      if (!scalings.empty() && scalings.rbegin()->first >= count) {
        throw FormatError("it is for ", scalings.rbegin()->first + 1, ' ', noun,
                          ", but the network has ", count);
      }
    };
    require_within(normalizer.inputs, topology.inputs.size(), "inputs");
    require_within(normalizer.labels, topology.outputs.size(), "outputs");
    return normalizer;
  });
}

class Assembly {
 public:
  Assembly(const Topology& topology, const std::vector<Step>& steps, const Normalizer& normalizer,
           const Parameters& parameters)
      : topology_(topology),
        normalizer_(normalizer),
        net_(input_types(topology, steps, normalizer), names_in(topology), parameters) {
    for (size_t i = 0; i < topology.inputs.size(); ++i) add_input(i);
    for (size_t i = 0; i < steps.size(); ++i) {
      const Topology::Node& node = topology.nodes[i];
      with_context([&] { return about_layer(node); }, [&] { add_layer(node, steps[i]); });
    }
  }

  ComputationGraph finish(Metadata metadata) {
    ComputationGraph graph = net_.finish(topology_.outputs, {});
    for (auto& [output, notes] : notes_) {
      notes.loss = suit_loss(notes.loss, final_squash(graph, output));
      set_notes(metadata, output, notes);
    }
    graph.set_metadata(std::move(metadata));
    return graph;
  }

 private:
  static std::set<std::string> names_in(const Topology& topology) {
    std::set<std::string> names(topology.inputs.begin(), topology.inputs.end());
    for (const Topology::Node& node : topology.nodes) names.insert(node.name);
    return names;
  }

  void add_input(size_t number) {
    const std::string& name = topology_.inputs[number];
    Flow& flow = flows_[name] = {name};
    const auto scaling = normalizer_.inputs.find(number);
    if (scaling == normalizer_.inputs.end()) return;
    net_.begin_layer(name);
    flow = with_context([&] { return join_text("the normalizer of '", name, "'"); },
                        [&] { return scaling->second.apply(net_, flow); });
  }

  void add_layer(const Topology::Node& node, const Step& step) {
    std::vector<Flow> inputs(node.inputs.size());
    std::ranges::transform(node.inputs, inputs.begin(),
                           [&](auto& name) { return flows_.at(name); });
    if (!step.sequence_input.empty()) {
      if (!flows_.contains(step.sequence_input))
        throw FormatError("there is no input '", step.sequence_input, "'");
      inputs.push_back(flows_.at(step.sequence_input));
    }
    net_.begin_layer(node.name);
    Flow result = step.build(net_, inputs);
    // Deeplearning4j passes on only the masks that its caller gives.
    if (net_.is_masked(result)) result = net_.add("unmasked", DropMask{}, {result});

    const auto output = std::ranges::find(topology_.outputs, node.name);
    if (output == topology_.outputs.end()) {
      flows_[node.name] = net_.end_layer(result);
    } else {
      flows_[node.name] = result;
      end_output(node.name, output - topology_.outputs.begin(), step.loss);
    }
  }

  /// An output is in Deeplearning4j's layout, and in the units that the labels had.
  void end_output(const std::string& name, size_t number, const std::string& loss) {
    Flow flow = flows_.at(name);
    OutputNotes& notes = notes_[name] = {loss};
    if (flow.form == Flow::Form::Moved)
      notes.feature_axis = net_.rank(flow) == 3 ? 1 : net_.rank(flow) - 1;
    if (const auto found = normalizer_.labels.find(number); found != normalizer_.labels.end()) {
      flow = with_context([] { return "the normalizer of its labels"; },
                          [&] { return found->second.revert(net_, flow); });
    }
    net_.end_layer(net_.as_saved(flow));
  }

  const Topology& topology_;
  const Normalizer& normalizer_;
  Network net_;
  /// By the names of inputs and layers.
  std::map<std::string, Flow> flows_;
  std::map<std::string, OutputNotes> notes_;
};

Metadata describe_origin(const Archive& archive, const Normalizer& normalizer,
                         const Reading& reading) {
  std::string lost = "the updater and its state";
  for (const std::string& item : reading.left_behind) lost += ", " + item;
  Metadata metadata = {.properties = {{kLeftBehind, lost}}};
  log_message(LogLevel::Info, "not carried over from Deeplearning4j: ", lost);
  if (!normalizer.type.empty()) metadata.properties[kNormalizer] = normalizer.type;
  if (archive.has("preprocessor.bin"))
    metadata.properties[kMissingPreprocessing] = "preprocessor.bin, a serialised Java object";
  return metadata;
}

/// With the normalizer in the graph, pictures must reach it as DataVec's loader would give them.
void describe_pictures(ComputationGraph& graph) {
  const TensorType& type = graph.inputs()[0].type;
  if (graph.inputs().size() > 1 || type.rank() != 4) return;
  Metadata metadata = graph.metadata();
  metadata.image = {
      .scale = 1, .fit = ImagePreprocessing::Fit::Stretch, .bgr = type[1] == 3 || type[3] == 3};
  graph.set_metadata(std::move(metadata));
}

ComputationGraph read_model(const Archive& archive) {
  const Setting configuration =
      about(kConfiguration, [&] { return Setting::parse(archive.read_text(kConfiguration)); });
  const Topology topology = about(kConfiguration, [&] { return Topology::read(configuration); });
  const Coefficients coefficients(archive);
  Reading reading = {.is_from_milestone = is_from_milestone(archive, coefficients)};
  const std::vector<Step> steps = read_steps(topology, reading);
  const Normalizer normalizer = read_normalizer(archive, topology);
  coefficients.read_into(reading.parameters);

  ComputationGraph graph = Assembly(topology, steps, normalizer, reading.parameters)
                               .finish(describe_origin(archive, normalizer, reading));
  if (!normalizer.inputs.empty()) describe_pictures(graph);
  return graph;
}

}  // namespace

ComputationGraph load(const std::filesystem::path& path) {
  return about_file(path, [&] { return read_model(Archive(path)); });
}

}  // namespace weft::internal::dl4j
