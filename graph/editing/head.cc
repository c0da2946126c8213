#include "weft/graph/editing/head.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "weft/graph/evaluation/predictions.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/names.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/op_vertex.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/rescale.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/graph/wiring.h"
#include "weft/ops/ir/evaluate.h"

namespace weft {
namespace {

using internal::reached_from;
using internal::tensors_of;
using Tensors = std::map<std::string, internal::GraphTensor>;

constexpr auto kLinearTypes = std::to_array<std::string_view>(
    {"Dense", "Conv1d", "Conv2d", "Conv3d", "onnx.Gemm", "onnx.MatMul", "onnx.Conv",
     "onnx.ConvInteger", "onnx.MatMulInteger", "onnx.QLinearConv", "onnx.QLinearMatMul",
     "onnx.com.microsoft.DynamicQuantizeMatMul", "onnx.com.microsoft.MatMulIntegerToFloat",
     "onnx.com.microsoft.MatMulBnb4", "onnx.com.microsoft.MatMulNBits",
     "onnx.com.microsoft.QGemm"});

struct LastLayer {
  const GraphNode* node = nullptr;
  std::string features;
};

bool has_matrix(const ComputationGraph& graph, const GraphNode& node) {
  return std::ranges::any_of(node.weights, [&](const std::string& name) {
    const Shape& shape = graph.data().weights.at(name).tensor.shape();
    return std::ranges::count_if(shape, [](int64_t size) { return size > 1; }) > 1;
  });
}

/// The scales and zero points of the dynamic form of quantisation, and what follows from them
/// alone.
std::set<std::string> find_dynamic_scales(const ComputationGraph& graph,
                                          const std::set<std::string>& varying) {
  std::set<std::string> scales;
  for (const GraphNode& node : graph.nodes()) {
    if (node.vertex.type() == "onnx.DynamicQuantizeLinear") {
      for (const NamedType& output : node.outputs | std::views::drop(1)) scales.insert(output.name);
    } else if (std::ranges::all_of(node.inputs, [&](const std::string& name) {
                 return scales.contains(name) || !varying.contains(name);
               })) {
      scales.insert(node.name);
    }
  }
  return scales;
}

/// The floats that `name` was quantised from, if a vertex did just that.
std::string before_rounding(const Tensors& tensors, const std::string& name) {
  const GraphNode* maker = tensors.at(name).maker;
  const bool rounds = maker != nullptr && !maker->inputs.empty() &&
                      (maker->vertex.type() == "onnx.QuantizeLinear" ||
                       maker->vertex.type() == "onnx.DynamicQuantizeLinear");
  return rounds ? maker->inputs[0] : name;
}

/// Adds the vertices that make floats of features which a quantised layer took as integers.
std::string add_dequantizing(GraphBuilder& g, const LastLayer& last, const std::string& name) {
  const auto* const ops =
      last.node == nullptr ? nullptr : last.node->vertex.as<internal::OpVertex>();
  for (const internal::Node& node :
       ops == nullptr ? std::span<const internal::Node>() : ops->inference->nodes) {
    const internal::Function& body = *ops->inference;
    if (node.op->name != "dequantize" || node.inputs[0] != body.inputs[0].value) continue;
    internal::FunctionBuilder builder(body);
    const auto scale = internal::evaluate(builder.value(node.inputs[1]));
    const auto zero = internal::evaluate(builder.value(node.inputs[2]));
    if (!scale || !zero || scale->rank() > 0) break;
    const std::string steps = g.add(name + "_steps", ToFloat{}, last.features);
    return g.add(name + "_features", Scale{scale->item<double>()},
                 g.add(name + "_centred", Shift{-zero->item<double>()}, steps));
  }
  throw InvalidArgument("the features '", last.features,
                        "' are integers; name a tensor of floats with `.features`");
}

/// Walks back from the first output, through vertices that only carry one tensor of numbers on:
/// activations, a bias, pooling, changes of shape.
LastLayer find_last_layer(const ComputationGraph& graph, const Tensors& tensors) {
  const std::set<std::string> varying = reached_from(graph, internal::names_of(graph.inputs()));
  const std::set<std::string> scales = find_dynamic_scales(graph, varying);
  const GraphNode* node = tensors.at(graph.outputs()[0].name).maker;
  while (node != nullptr) {
    std::vector<std::string> carried = node->inputs;
    std::erase_if(carried, [&](const std::string& name) {
      const DType dtype = tensors.at(name).type.dtype;
      return !varying.contains(name) || dtype == DType::I64 || dtype == DType::Bool ||
             scales.contains(name);
    });
    if (carried.size() != 1) break;
    if (std::ranges::count(kLinearTypes, node->vertex.type()) > 0)
      return {node, before_rounding(tensors, carried[0])};
    if (has_matrix(graph, *node)) break;
    node = tensors.at(carried[0]).maker;
  }
  throw InvalidArgument("the output '", graph.outputs()[0].name,
                        "' does not come from one last linear layer; name the tensor that a new "
                        "head should read with `.features` (`.summary()` lists them)");
}

Activation final_activation(const ComputationGraph& graph) {
  const Activation squash = internal::final_squash(graph, graph.outputs()[0].name);
  return squash == Activation::Sigmoid ? Activation::Softmax : squash;
}

/// Whether the output has a class for each pixel, and not one for the picture.
bool is_per_pixel(const TensorType& type) {
  return type.rank() == 4 && (type[2] != 1 || type[3] != 1);
}

/// The input by which text models are told which steps are padding, or null.
const NamedType* find_attention_mask(const ComputationGraph& graph) {
  const auto found = std::ranges::find_if(graph.inputs(), [](const NamedType& input) {
    const std::string& name = input.name;
    return input.type.rank() == 2 && (name.find("attention_mask") != std::string::npos ||
                                      name.starts_with("input_mask") || name == "mask");
  });
  return found == graph.inputs().end() ? nullptr : &*found;
}

/// What follows the layer, such as enlarging the result, has to stay.
NewHead replace_in_place(const ComputationGraph& graph, const LastLayer& last,
                         const HeadOptions& options) {
  GraphBuilder g(graph);
  g.replace(last.node->name, Conv2d{.channels = options.units, .kernel = 1}, {last.features});
  return {g.build(internal::names_of(graph.outputs()), {.seed = options.seed}), last.node->name,
          last.features};
}

NewHead replace_tail(const ComputationGraph& graph, const LastLayer& last,
                     const HeadOptions& options) {
  const NamedType& old = graph.outputs()[0];
  const std::set<std::string> lost = reached_from(graph, {last.node ? last.node->name : old.name});
  std::vector<std::string> outputs = {last.features};
  for (const NamedType& other : graph.outputs()) {
    if (!lost.contains(other.name) && other.name != last.features) outputs.push_back(other.name);
  }
  const ComputationGraph body = graph.with_outputs(outputs);
  const Tensors kept = tensors_of(body);
  const auto unused = [&](std::string name) {
    while (kept.contains(name) || body.data().weights.contains(name + ".weight")) name += '_';
    return name;
  };
  const bool replaces_output = !kept.contains(old.name);
  const std::string name = unused(replaces_output ? old.name : "logits");

  GraphBuilder g(body);
  const TensorType& features = kept.at(last.features).type;
  std::string x = is_integer(features.dtype) ? add_dequantizing(g, last, name) : last.features;
  const int rank = features.rank();
  const bool is_per_step = replaces_output && rank == 3 && old.type.rank() == 3;
  if (const NamedType* mask = find_attention_mask(body); mask && rank == 3 && !is_per_step)
    x = g.add(unused(name + "_masked"), Masked{}, x, mask->name);
  if (rank > 2 && !is_per_step) x = g.add(unused(name + "_pool"), GlobalAveragePool{}, x);
  Dense dense{.units = options.units};
  if (options.is_classifier && replaces_output) dense.activation = final_activation(graph);
  const bool rescales = !options.factors.empty() || !options.offsets.empty();
  const std::string vertex = g.add(rescales ? unused(name + "_scaled") : name, dense, x);
  outputs[0] =
      rescales ? g.add(name, internal::Rescale{options.factors, options.offsets}, vertex) : vertex;
  return {g.build(outputs, {.seed = options.seed}), vertex, last.features};
}

}  // namespace

NewHead replace_head(const ComputationGraph& graph, const HeadOptions& options) {
  const Tensors tensors = tensors_of(graph);
  const bool is_named = !options.features.empty();
  if (is_named && !tensors.contains(options.features)) {
    throw InvalidArgument("`.features` names '", options.features,
                          "', but the model has no such tensor; `.summary()` lists them");
  }
  const LastLayer last =
      is_named ? LastLayer{nullptr, options.features} : find_last_layer(graph, tensors);
  const TensorType& type = tensors.at(last.features).type;
  if (!is_named && type.rank() == 3 && last.node->vertex.type() == "onnx.Conv") {
    throw Unsupported("the last layer reads ", type, " with its channels before its steps; name a ",
                      "[batch,features] tensor with `.features`");
  }
  const NamedType& old = graph.outputs()[0];
  const bool keeps_tail = !is_named && is_per_pixel(old.type);
  NewHead head =
      keeps_tail ? replace_in_place(graph, last, options) : replace_tail(graph, last, options);
  Metadata metadata = graph.metadata();
  metadata.class_names.clear();
  if (metadata.table) {
    metadata.table->target_mean = 0;
    metadata.table->target_deviation = 1;
  }
  internal::set_notes(metadata, old.name,
                      {.feature_axis = keeps_tail ? internal::notes_on(graph, old.name).feature_axis
                                                  : std::nullopt});
  head.graph.set_metadata(std::move(metadata));
  return head;
}

}  // namespace weft
