#include "weft/tools/tasks/picture_scaling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weft/graph/vertices/rescale.h"
#include "weft/graph/wiring.h"
#include "weft/tools/tasks/fitting.h"
#include "weft/tools/tasks/skill.h"

namespace weft::tasks {
namespace {

/// What the first layer reads, if the graph has done arithmetic on its input by then.
std::optional<std::string> find_normalised_input(const ComputationGraph& graph) {
  constexpr auto kLayers = std::to_array<std::string_view>(
      {"Dense", "Conv2d", "onnx.Conv", "onnx.Gemm", "onnx.MatMul", "onnx.QuantizeLinear"});
  constexpr auto kArithmetic =
      std::to_array<std::string_view>({"Scale", "Shift", "Expression", internal::Rescale::kType,
                                       "onnx.Add", "onnx.Sub", "onnx.Mul", "onnx.Div"});
  const std::set<std::string> varying = internal::reached_from(graph, {graph.inputs()[0].name});
  bool does_arithmetic = false;
  for (const GraphNode& node : graph.nodes()) {
    const auto input = std::ranges::find_if(
        node.inputs, [&](const std::string& name) { return varying.contains(name); });
    if (input == node.inputs.end()) continue;
    if (std::ranges::count(kLayers, node.vertex.type()) > 0)
      return does_arithmetic ? std::optional(*input) : std::nullopt;
    does_arithmetic |= std::ranges::count(kArithmetic, node.vertex.type()) > 0;
  }
  return std::nullopt;
}

/// How far the root mean square of that tensor is from 1, as a logarithm.
double distance_from_unit(const ComputationGraph& graph, const std::string& tensor,
                          const ImagePreprocessing& image, const Examples& examples) {
  constexpr int64_t kPictures = 16;
  const auto values =
      sample_features(graph, tensor, image, examples, kPictures).values.to_vector<double>();
  return std::abs(std::log(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                           static_cast<double>(values.size())));
}

}  // namespace

ImagePreprocessing choose_picture_scaling(
    const ComputationGraph& graph, const Examples& examples,
    const std::function<double(const ImagePreprocessing&)>& skill) {
  constexpr double kLeastSkill = 0.5;
  constexpr double kLeastGain = 0.1;
  const ImagePreprocessing fitted = *examples.fit_metadata().image;
  ImagePreprocessing plain = {.scale = fitted.scale, .fit = ImagePreprocessing::Fit::Crop};
  if (graph.inputs().size() != 1 || graph.inputs()[0].type.rank() != 4) return plain;
  const TensorType& type = graph.inputs()[0].type;
  const int64_t classes = internal::width_of(graph, graph.outputs()[0].name);
  const bool has_colour = type[1] == 3 || type[3] == 3;
  const bool knows_imagenet = has_colour && (classes == 1000 || classes == 1001);
  ImagePreprocessing imagenet = imagenet_for(graph);
  imagenet.scale = fitted.scale;
  if (knows_imagenet) {
    plain = imagenet;
    plain.mean = plain.deviation = {};
  } else if (!type[2].is_number()) {
    plain.height = fitted.height;
    plain.width = fitted.width;
  }
  ImagePreprocessing raw = plain;
  raw.scale = 255 * fitted.scale;
  if (!is_floating(type.dtype)) {
    raw.scale = 1;
    return raw;
  }

  if (const std::optional<std::string> tensor = find_normalised_input(graph)) {
    return distance_from_unit(graph, *tensor, raw, examples) <
                   distance_from_unit(graph, *tensor, plain, examples)
               ? raw
               : plain;
  }
  if (knows_imagenet) return imagenet;

  std::vector<ImagePreprocessing> others = {raw, plain};
  others[1].mean = others[1].deviation = {0.5};
  if (has_colour) {
    ImagePreprocessing& standardised = others.emplace_back(plain);
    standardised.mean = imagenet.mean;
    standardised.deviation = imagenet.deviation;
  }
  double to_beat = std::max(skill(plain) + kLeastGain, kLeastSkill);
  for (const ImagePreprocessing& other : others) {
    if (const double found = to_beat < 1 ? skill(other) : 0; found > to_beat) {
      plain = other;
      to_beat = found;
    }
  }
  return plain;
}

}  // namespace weft::tasks
