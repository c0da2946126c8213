#include "weft/graph/editing/quantization.h"

#include <algorithm>
#include <ranges>

#include "weft/graph/editing/calibration.h"
#include "weft/graph/editing/quantizer.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/names.h"
#include "weft/graph/wiring.h"

namespace weft {
namespace internal {
namespace {

constexpr int64_t kBlock = 32;
/// A convolution that will run in f32 anyway keeps a smaller weight as it is.
constexpr int64_t kLeastIdleElements = 4096;

/// Whether a product scores all the words of a table. A few features of such a model are hundreds
/// of times the others, which one scale for a whole row would leave no steps for.
bool scores_all_words(const std::vector<QuantizableWeight>& weights) {
  constexpr int64_t kLeastWords = 1000;
  return std::ranges::any_of(weights, [&](const QuantizableWeight& table) {
    const int64_t words = table.shape[table.axis];
    return table.is_table && words >= kLeastWords &&
           std::ranges::any_of(weights, [&](const QuantizableWeight& other) {
             return other.is_factor && other.shape[other.axis] == words;
           });
  });
}

/// For a weight without fixed steps. Empty if it is better left alone.
std::optional<WeightSteps> choose_form(const QuantizableWeight& weight, int bits,
                                       bool takes_blocks) {
  const Shape& shape = weight.shape;
  // A table is also a language model's last layer, whose errors go straight into the result.
  if (takes_blocks && shape.rank() == 2 && shape[1 - weight.axis] % kBlock == 0 &&
      shape[1] % 2 == 0)
    return WeightSteps{weight.is_table ? 8 : bits, 1 - weight.axis, kBlock, true};
  if (!weight.repays_rounding && shape.num_elements() < kLeastIdleElements) return std::nullopt;
  return WeightSteps{.axis = weight.axis, .rounds_input = weight.repays_rounding};
}

void check_options(const ComputationGraph& graph, const QuantizationOptions& options) {
  if (options.bits != 8 && options.bits != 4)
    throw InvalidArgument("weights are quantised to 8 or 4 bits, not ", options.bits);
  if (options.for_training && options.bits != 8)
    throw InvalidArgument("only weights of 8 bits can be trained as such");
  for (const std::string& pattern : options.keep) {
    if (std::ranges::none_of(graph.parameter_names(),
                             [&](const std::string& name) { return matches(pattern, name); }))
      throw InvalidArgument("`.keep` has '", pattern,
                            "', which matches no parameter; `.summary()` lists the vertices");
  }
}

Weight quantized(const std::string& name, const Weight& weight, const WeightSteps& form) {
  return with_context([&] { return join_text("the weight '", name, '\''); },
                      [&] { return quantize_weight(weight.floats(), form); });
}

}  // namespace

Quantizer::Quantizer(ComputationGraph graph, const QuantizationOptions& options)
    : graph_(std::move(graph)), places_(graph_) {
  check_options(graph_, options);
  const bool takes_blocks =
      options.bits == 4 || (!options.for_training && scores_all_words(places_.weights()));
  for (const QuantizableWeight& place : places_.weights()) {
    if (std::ranges::any_of(
            options.keep, [&](const std::string& pattern) { return matches(pattern, place.name); }))
      continue;
    const bool has_fixed_steps =
        options.bits == 8 && !options.calibration.empty() && !place.inputs.empty();
    const std::optional<WeightSteps> form = has_fixed_steps
                                                ? WeightSteps{.axis = place.axis}
                                                : choose_form(place, options.bits, takes_blocks);
    if (!form) continue;
    const Weight& weight = graph_.data().weights.at(place.name);
    quantized_[place.name] = options.for_training ? Weight{weight.floats(), true, form}
                                                  : quantized(place.name, weight, *form);
    if (has_fixed_steps) calibrated_.insert(place.name);
  }
  if (quantized_.empty()) {
    throw InvalidArgument(
        "there is nothing to quantise: the model has no convolution, product or embedding with a "
        "large weight in floats");
  }
  std::vector<std::string> tensors;
  for (const auto& [tensor, source] : places_.find_roundings(calibrated_))
    tensors.push_back(tensor);
  roundings_ = calibrate(graph_, tensors, options.calibration);
}

std::set<std::string> Quantizer::weights() const {
  const auto names = quantized_ | std::views::keys;
  return {names.begin(), names.end()};
}

ComputationGraph Quantizer::with(const std::set<std::string>& weights) const {
  GraphData data = graph_.data();
  std::set<std::string> fixed;
  for (const std::string& name : weights) {
    data.weights[name] = quantized_.at(name);
    if (calibrated_.contains(name)) fixed.insert(name);
  }
  const std::map<std::string, GraphTensor> tensors = tensors_of(graph_);
  std::map<std::string, std::string> renamed;
  for (const auto& [tensor, source] : places_.find_roundings(fixed)) {
    if (!roundings_.contains(source)) continue;
    std::string& name = renamed[tensor] = tensor + "/rounded";
    while (tensors.contains(name)) name += '_';
    data.nodes.push_back({name, roundings_.at(source), {tensor}});
  }
  for (GraphNode& node : std::span(data.nodes).first(graph_.nodes().size())) {
    for (std::string& input : node.inputs) {
      if (renamed.contains(input)) input = renamed.at(input);
    }
  }
  return assemble(std::move(data));
}

}  // namespace internal

ComputationGraph quantize(const ComputationGraph& graph, const QuantizationOptions& options) {
  const internal::Quantizer quantizer(graph, options);
  return quantizer.with(quantizer.weights());
}

ComputationGraph finish_quantization(const ComputationGraph& graph) {
  internal::GraphData data = graph.data();
  for (auto& [name, weight] : data.weights) {
    if (weight.steps && !weight.is_quantized())
      weight = internal::quantized(name, weight, *weight.steps);
  }
  return ComputationGraph(std::move(data));
}

}  // namespace weft
