#include "weft/serialization/onnx/import/separation.h"

#include <algorithm>

#include "weft/serialization/onnx/import/looks.h"

namespace weft::internal {
namespace {

/// How often each tensor is read. Every name of the model has an entry.
std::map<std::string, int> count_uses(const Source& source) {
  std::map<std::string, int> uses;
  for (const NamedType& input : source.inputs) uses[input.name];
  for (const auto& [name, tensor] : source.initializers) uses[name];
  for (const std::string& output : source.outputs) ++uses[output];
  for (const SourceNode& node : source.nodes) {
    for (const Operand& input : node.operation.inputs) ++uses[input.name];
    for (const std::string& output : node.operation.outputs) uses[output];
  }
  return uses;
}

/// Makes an initializer of each node for which `tensor_of` gives one that could be a weight.
template <typename TensorOf>
void replace_by_initializers(Source& source, const TensorOf& tensor_of) {
  std::erase_if(source.nodes, [&](const SourceNode& node) {
    if (!node.problems.empty()) return false;
    const std::optional<Tensor> tensor = tensor_of(node.operation);
    return tensor && could_train(*tensor) && tensor->rank() > 0 &&
           source.initializers.emplace(node.operation.outputs[0], *tensor).second;
  });
}

/// Some exporters write no initializers, but a Constant for each weight.
void adopt_constants(Source& source) {
  if (std::ranges::any_of(source.initializers, could_train, &Initializers::value_type::second))
    return;
  replace_by_initializers(source, [](const Operation& operation) -> std::optional<Tensor> {
    if (operation.type != "Constant" || !operation.attributes.contains("value"))
      return std::nullopt;
    return operation.attributes.get<Tensor>("value");
  });
}

/// PyTorch's older exporter writes equal initializers once, and an Identity for each further one.
void separate_identities(Source& source) {
  const std::map<std::string, int> uses = count_uses(source);
  replace_by_initializers(source, [&](const Operation& operation) -> std::optional<Tensor> {
    if (operation.type != "Identity") return std::nullopt;
    const auto found = source.initializers.find(operation.inputs[0].name);
    if (found == source.initializers.end() || uses.at(found->first) == 1 ||
        !could_train(found->second))
      return std::nullopt;
    // Equal matrices that have no parameter's name come from one layer that is used twice.
    const bool is_named = operation.outputs[0].find('.') != std::string::npos;
    if (!is_named && long_axes(found->second) > 1 && !is_uniform(found->second))
      return std::nullopt;
    return found->second;
  });
}

/// PyTorch folds the transpose of an output layer's weight, which hides that it is an embedding's.
void tie_transposed_tables(Source& source) {
  std::set<std::string> tables;
  std::map<std::string, int> factors;
  for (const SourceNode& node : source.nodes) {
    const Operation& operation = node.operation;
    if (!node.problems.empty() || operation.inputs.size() != 2) continue;
    if (operation.type == "Gather") tables.insert(operation.inputs[0].name);
    if (operation.type == "MatMul") factors.emplace(operation.inputs[1].name, operation.opset);
  }
  const auto matrix = [&](const std::string& name) -> const Tensor* {
    const auto found = source.initializers.find(name);
    if (found == source.initializers.end() || !could_train(found->second)) return nullptr;
    return found->second.rank() == 2 && long_axes(found->second) == 2 ? &found->second : nullptr;
  };
  // Most differ in their first rows, which saves reading the rest.
  const auto is_transpose = [](const Tensor& table, const Tensor& factor) {
    const Tensor turned = factor.transpose({1, 0});
    return table.shape() == turned.shape() && identical(table.rows(0, 1), turned.rows(0, 1)) &&
           !is_uniform(table) && identical(table, turned);
  };
  std::erase_if(tables, [&](const std::string& name) { return matrix(name) == nullptr; });
  for (const auto& [name, opset] : factors) {
    const Tensor* const factor = matrix(name);
    if (factor == nullptr || tables.contains(name)) continue;
    const auto table = std::ranges::find_if(
        tables, [&](const std::string& each) { return is_transpose(*matrix(each), *factor); });
    if (table == tables.end()) continue;
    source.initializers.erase(name);
    source.nodes.insert(source.nodes.begin(),
                        {.operation = {.type = "Transpose",
                                       .opset = opset,
                                       .inputs = {{Operand::Kind::Data, *table}},
                                       .outputs = {name}}});
  }
}

class Copier {
 public:
  explicit Copier(Source& source) : source_(source), uses_(count_uses(source)) {}

  /// Training writes to statistics, so each batch norm needs its own.
  void separate_statistic(SourceNode& node, size_t slot) {
    std::string& name = node.operation.inputs[slot].name;
    if (!source_.initializers.contains(name) || uses_[name] == 1) return;
    std::string layer = node.module.empty() ? node.operation.inputs[1].name : node.module;
    if (layer.ends_with(".weight")) layer.erase(layer.rfind('.'));
    const std::string wanted = layer + (slot == 3 ? ".running_mean" : ".running_var");
    if (name == wanted && owned_.insert(name).second) return;
    const std::string own = copy(name, wanted);
    --uses_[std::exchange(name, own)];
  }

  /// PyTorch's newer exporter lets modules read one initializer for all their ones or zeros.
  void separate_filled(SourceNode& node, size_t slot) {
    std::string& name = node.operation.inputs[slot].name;
    const auto found = source_.initializers.find(name);
    if (node.module.empty() || found == source_.initializers.end() || uses_[name] == 1 ||
        !could_train(found->second) || found->second.rank() == 0 || !is_uniform(found->second)) {
      return;
    }
    const std::string& type = node.operation.type;
    const bool is_norm = type.ends_with("Normalization");
    if (is_norm ? name.starts_with("val_") : type != "PRelu" && found->second.num_elements() == 1)
      return;
    const bool is_bias =
        type == "Add" || (slot == 2 && (is_norm || type == "Gemm" || type.starts_with("Conv")));
    if (!is_bias && type != "Mul" && !(slot == 1 && (is_norm || type == "PRelu"))) return;
    const std::string wanted = node.module + (is_bias ? ".bias" : ".weight");
    const auto [made, is_new] = copies_.try_emplace({name, wanted}, name);
    const bool is_its_own = name.starts_with(node.module + '.') && owned_.insert(name).second;
    if (is_new && !is_its_own) made->second = copy(name, wanted);
    name = made->second;
  }

 private:
  std::string copy(const std::string& original, std::string name) {
    while (!uses_.emplace(name, 1).second) name += '_';
    source_.initializers.emplace(name, source_.initializers.at(original));
    return name;
  }

  Source& source_;
  std::map<std::string, int> uses_;
  /// The initializers that a reader has kept for itself.
  std::set<std::string> owned_;
  /// By the original and the wanted name, so that a module which runs twice has one copy.
  std::map<std::pair<std::string, std::string>, std::string> copies_;
};

}  // namespace

void separate_weights(Source& source) {
  adopt_constants(source);
  separate_identities(source);
  tie_transposed_tables(source);
  Copier copier(source);
  for (SourceNode& node : source.nodes) {
    for (size_t slot = 0; slot < node.operation.inputs.size(); ++slot) {
      if (is_statistic(node.operation, slot)) {
        copier.separate_statistic(node, slot);
      } else {
        copier.separate_filled(node, slot);
      }
    }
  }
}

}  // namespace weft::internal
