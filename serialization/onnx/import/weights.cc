// An initializer is followed through whatever is computed from it without the model's inputs, and
// judged by the place in which it first meets them. docs/reference/onnx.md states the rules.
#include "weft/serialization/onnx/import/weights.h"

#include <algorithm>
#include <array>
#include <set>

#include "weft/graph/names.h"
#include "weft/ops/families/quantization.h"
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/looks.h"
#include "weft/serialization/onnx/import/separation.h"

namespace weft::internal {
namespace {

using Names = std::set<std::string_view>;

const Names kMovers = {"Cast",    "CastLike", "Concat",    "Expand",   "Flatten",
                       "Gather",  "Identity", "Reshape",   "Slice",    "Split",
                       "Squeeze", "Tile",     "Transpose", "Unsqueeze"};
const Names kArithmetic = {"Add", "Div", "Mul", "Sub"};
/// What comes out of these is a table or a size, whatever went in.
const Names kEndPoints = {
    "Ceil", "Cos",   "Equal",     "Floor",          "Greater",         "Less", "Shape", "Sin",
    "Size", "Trilu", "ScatterND", "QuantizeLinear", "DequantizeLinear"};

/// The inputs in which each operator takes weights.
const std::map<std::string_view, std::set<size_t>> kWeightSlots = {
    {"Conv", {1, 2}},
    {"ConvTranspose", {1, 2}},
    {"Gemm", {0, 1, 2}},
    {"MatMul", {0, 1}},
    {"Einsum", {0, 1, 2, 3}},
    {"Gather", {0}},
    {"GatherND", {0}},
    {"GatherElements", {0}},
    {"PRelu", {1}},
    {"Attention", {0, 1, 2}},
    {"BatchNormalization", {1, 2}},
    {"InstanceNormalization", {1, 2}},
    {"GroupNormalization", {1, 2}},
    {"LayerNormalization", {1, 2}},
    {"RMSNormalization", {1}},
    {"LSTM", {1, 2, 3, 7}},
    {"GRU", {1, 2, 3}},
    {"RNN", {1, 2, 3}},
    {"SimplifiedLayerNormalization", {1}},
    {"com.microsoft.Attention", {1, 2}},
    {"com.microsoft.BiasGelu", {1}},
    {"com.microsoft.DynamicQuantizeMatMul", {4}},
    {"com.microsoft.MatMulIntegerToFloat", {6}},
    {"com.microsoft.MatMulNBits", {5}},
    {"com.microsoft.EmbedLayerNormalization", {2, 3, 4, 5, 6}},
    {"com.microsoft.FastGelu", {1}},
    {"com.microsoft.FusedConv", {1, 2}},
    {"com.microsoft.FusedGemm", {0, 1, 2}},
    {"com.microsoft.FusedMatMul", {0, 1}},
    {"com.microsoft.MultiHeadAttention", {3}},
    {"com.microsoft.SkipLayerNormalization", {2, 3, 4}},
    {"com.microsoft.SkipSimplifiedLayerNormalization", {2, 3}}};

class Usage {
 public:
  explicit Usage(const Source& source) {
    for (const NamedType& input : source.inputs) varying_.insert(input.name);
    raw_ = varying_;
    follow(source.nodes);
  }

  void follow(const std::vector<SourceNode>& nodes) {
    for (const SourceNode& node : nodes) {
      const Operation& operation = node.operation;
      for (const auto& [name, graph] : operation.subgraphs) {
        varying_.insert(graph->inputs.begin(), graph->inputs.end());
        follow(graph->nodes);
      }
      bool varies = false;
      bool is_raw = kMovers.contains(operation.type) || kArithmetic.contains(operation.type);
      for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
        const std::string& input = operation.inputs[slot].name;
        readers_[input].push_back({&operation, slot});
        if (!varying_.contains(input) || reads_only_type(operation, slot)) continue;
        varies = true;
        is_raw = is_raw && raw_.contains(input);
      }
      for (const std::string& output : operation.outputs) {
        if (output.empty()) continue;
        makers_[output] = &operation;
        if (varies) varying_.insert(output);
        if (varies && is_raw) raw_.insert(output);
      }
    }
  }

  bool is_state(const std::string& name) const {
    return std::ranges::any_of(readers(name),
                               [](const Use& use) { return is_statistic(*use.reader, use.slot); });
  }

  /// Whether it is the scale of a weight in the dynamic form, which multiplies that of the input.
  bool is_dynamic_scale(const std::string& name) const {
    return std::ranges::any_of(readers(name), [&](const Use& use) {
      return use.reader->type == "Mul" &&
             maker(*use.reader, use.slot == 0 ? 1 : 0) == "DynamicQuantizeLinear";
    });
  }

  bool is_parameter(const std::string& name, const Tensor& tensor) const {
    if (is_sinusoidal(tensor) || is_centred_grid(tensor) || stands_in_for_none(name, tensor))
      return false;
    std::vector<std::string_view> pending = {name};
    for (Names seen; !pending.empty();) {
      const std::string_view current = pending.back();
      pending.pop_back();
      for (const Use& use : readers(current)) {
        const Operation& reader = *use.reader;
        if (reads_only_type(reader, use.slot) || reader.outputs.empty()) continue;
        if (varying_.contains(reader.outputs[0])) {
          if (acts_as_weight(use, tensor)) return true;
        } else if (passes_on(reader, tensor)) {
          std::ranges::copy_if(reader.outputs, std::back_inserter(pending),
                               [&](const std::string& output) {
                                 return !output.empty() && seen.insert(output).second;
                               });
        }
      }
    }
    return false;
  }

 private:
  struct Use {
    const Operation* reader;
    size_t slot;
  };

  static bool reads_only_type(const Operation& reader, size_t slot) {
    return reader.type == "Shape" || reader.type == "Size" ||
           (reader.type == "CastLike" && slot == 1);
  }

  /// A single number in a formula is a constant of that formula.
  static bool passes_on(const Operation& reader, const Tensor& tensor) {
    if (reader.type == "Cast" && reader.attributes.contains("to")) {
      return std::ranges::any_of(
          std::array{DType::F16, DType::BF16, DType::F32, DType::F64},
          [&](DType dtype) { return reader.attributes.integer("to") == dtype_to_onnx(dtype); });
    }
    return kMovers.contains(reader.type) ||
           (tensor.num_elements() > 1 && !kEndPoints.contains(reader.type));
  }

  std::span<const Use> readers(std::string_view name) const {
    const auto found = readers_.find(name);
    return found == readers_.end() ? std::span<const Use>() : found->second;
  }

  /// PyTorch's newer exporter makes up ones and zeros for a norm that has no parameters.
  bool stands_in_for_none(const std::string& name, const Tensor& tensor) const {
    return name.starts_with("val_") && is_uniform(tensor) &&
           std::ranges::all_of(readers(name), [](const Use& use) {
             return use.reader->type.ends_with("Normalization");
           });
  }

  /// The operator that made an input; empty for an input of the graph.
  std::string_view maker(const Operation& reader, size_t slot) const {
    const auto found =
        slot < reader.inputs.size() ? makers_.find(reader.inputs[slot].name) : makers_.end();
    return found == makers_.end() ? "" : std::string_view(found->second->type);
  }

  /// Whether an operator of that type reads the result, once it has been moved about a few times.
  bool feeds(const Operation& operation, std::string_view wanted, int steps = 4) const {
    return !operation.outputs.empty() &&
           std::ranges::any_of(readers(operation.outputs[0]), [&](const Use& use) {
             const std::string& type = use.reader->type;
             return type == wanted ||
                    (steps > 0 && kMovers.contains(type) && feeds(*use.reader, wanted, steps - 1));
           });
  }

  bool acts_as_weight(const Use& use, const Tensor& tensor) const {
    const Operation& reader = *use.reader;
    if (tensor.rank() == 0) return reader.type == "PRelu";
    // These are the frequencies of rotary or sinusoidal positions.
    if (long_axes(tensor) <= 1 && feeds(reader, "Cos")) return false;
    // PyTorch writes a group norm as an instance norm of ones and zeros between two reshapes.
    if (reader.type == "InstanceNormalization" && maker(reader, 0) == "Reshape" &&
        is_uniform(tensor))
      return false;
    // What is chosen, or added to attention's scores, is a mask unless it looks learned.
    if (reader.type == "Where" || (reader.type == "Attention" && use.slot == 3))
      return !is_uniform(tensor) && !is_pattern(tensor);
    if (const auto slots = kWeightSlots.find(reader.type); slots != kWeightSlots.end())
      return slots->second.contains(use.slot);
    if (reader.type == "Concat") return tensor.num_elements() > 1 && !is_pattern(tensor);
    if (reader.type != "Add" && reader.type != "Sum" && reader.type != "Mul") return false;

    const std::string_view other = maker(reader, use.slot == 0 ? 1 : 0);
    if (tensor.num_elements() == 1)
      return reader.type == "Add" && tensor.rank() == 1 && other == "MatMul" &&
             !scores_attention(reader);
    const bool normalizes_picture =
        raw_.contains(reader.outputs[0]) && tensor.rank() >= 3 && tensor.num_elements() == 3;
    const bool masks_nothing = tensor.rank() >= 3 && feeds(reader, "Softmax") && is_uniform(tensor);
    if (normalizes_picture || masks_nothing || is_pattern(tensor)) return false;
    // A factor is a scale per channel, or that of a norm over several axes. Others are tables.
    return reader.type != "Mul" || long_axes(tensor) == 1 || other == "Div";
  }

  /// Whether a sum follows a product of two activations, which has no bias.
  bool scores_attention(const Operation& sum) const {
    return std::ranges::any_of(sum.inputs, [&](const Operand& term) {
      const auto found = makers_.find(term.name);
      return found != makers_.end() && found->second->type == "MatMul" &&
             std::ranges::all_of(found->second->inputs, [&](const Operand& factor) {
               return varying_.contains(factor.name);
             });
    });
  }

  /// The tensors that depend on the inputs' elements, and those of them that have met no layer yet.
  Names varying_;
  Names raw_;
  std::map<std::string_view, std::vector<Use>> readers_;
  std::map<std::string_view, const Operation*> makers_;
};

/// The initializers that some pattern matches.
std::set<std::string> select(const Initializers& initializers,
                             const std::vector<std::string>& patterns) {
  std::set<std::string> names;
  for (const std::string& pattern : patterns) {
    bool found = false;
    for (const auto& [name, tensor] : initializers) {
      if (!could_train(tensor) || !matches(pattern, name)) continue;
      names.insert(name);
      found = true;
    }
    if (!found)
      throw InvalidArgument("'", pattern, "' matches no initializer of f32 or 16-bit floats");
  }
  return names;
}

}  // namespace

std::map<std::string, Operand::Kind> find_weights(Source& source, const OnnxLoadOptions& options) {
  separate_weights(source);
  const std::set<std::string> parameters = select(source.initializers, options.parameters);
  const std::set<std::string> constants = select(source.initializers, options.constants);
  const Usage usage(source);
  std::map<std::string, Operand::Kind> weights;
  for (const auto& [name, tensor] : source.initializers) {
    if (!could_train(tensor) || constants.contains(name)) continue;
    if (usage.is_dynamic_scale(name)) {
      try {
        require_scales(tensor, false);
      } catch (const InvalidArgument& problem) {
        throw FormatError("the scale '", name, "': ", problem.what());
      }
    } else if (usage.is_state(name)) {
      weights[name] = Operand::Kind::State;
    } else if (parameters.contains(name) || usage.is_parameter(name, tensor)) {
      weights[name] = Operand::Kind::Parameter;
    }
  }
  return weights;
}

}  // namespace weft::internal
