#include "weft/graph/runtime/preparation.h"

#include <algorithm>

#include "weft/graph/compiler/compile.h"
#include "weft/graph/compiler/passes.h"

namespace weft::internal {
namespace {

TensorType with_all_named(const Port& port, TensorType type) {
  for (int axis = 0; Size& size : type.sizes) {
    // Nothing has checked yet that a carried state fits the inputs.
    if (size == Size() || (size.is_name() && port.role == Role::Carry))
      size = join_text(port.name, ':', axis);
    ++axis;
  }
  return type;
}

bool is_switch(const Port& port, const TensorType& type, const std::vector<std::string>& deciding) {
  return type.dtype == DType::Bool && std::ranges::count(deciding, port.name) > 0 &&
         type.is_concrete() && type.shape().num_elements() == 1;
}

}  // namespace

Function fold_weights(const GraphData& graph, Piece piece, WeightUse use,
                      const CompileOptions& given, ConstantCache& constants) {
  CompileOptions options = given;
  options.remove_identities = false;  // They wait until it is known which sizes are 1.
  Function function = lower(graph, {.piece = piece});
  dump(options, "lower", function);
  // They are held to the end, so that no folded constant can come to have the address of one.
  std::vector<Tensor> weights;
  WeightLoans::Lenders lenders;
  function = bind(with_small_weights(std::move(function), graph),
                  [&](const Port& port, const TensorType& type) -> InputBinding {
                    if (!is_weight(port.role) || use == WeightUse::Live)
                      return with_all_named(port, type);
                    const HeldTensor& weight = graph.weights.at(port.name).tensor;
                    weights.push_back(weight.get());
                    if (weight.dtype() == DType::F32)
                      lenders.emplace(weights.back().data(), weight);
                    return weights.back();
                  });
  function = lower_control(simplify(std::move(function), options), given);
  function = expand_weights(lower_quantization(std::move(function), options, constants), options,
                            constants);
  if (options.fold_scales) {
    function = simplify(fold_scales(function), options);
    dump(options, "fold_scales", function);
  }
  if (options.merge_projections) {
    function = simplify(merge_projections(function, constants), options);
    dump(options, "merge_projections", function);
  }
  // A weight that is rounded cannot be unpacked.
  const bool is_exact = usable_precision(options.precision) == Precision::F32;
  return options.fold_constants && is_exact ? constants.borrow(function, lenders) : function;
}

Variant find_variant(const Function& folded, const std::vector<std::string>& deciding,
                     const std::vector<Tensor>& inputs) {
  Variant variant;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorType& type = folded.type(folded.inputs[i].value);
    if (is_switch(folded.inputs[i], type, deciding)) variant.push_back(inputs[i].item<int64_t>());
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type[axis].is_name()) variant.push_back(std::min<int64_t>(inputs[i].shape()[axis], 2));
    }
  }
  return variant;
}

Function specialize(const Function& folded, const std::vector<std::string>& deciding,
                    const Variant& variant, const CompileOptions& options,
                    ConstantCache& constants) {
  auto next = variant.begin();
  Function function = bind(folded, [&](const Port& port, TensorType type) -> InputBinding {
    if (is_switch(port, type, deciding))
      return Tensor::full(DType::Bool, type.shape(), static_cast<double>(*next++));
    for (Size& size : type.sizes) {
      if (size.is_name() && *next++ < 2) size = next[-1];
    }
    return type;
  });
  function = simplify(name_cache_lengths(std::move(function)), options);
  if (!options.recognize) return function;
  // A branch that has just been chosen may hold quantised layers.
  if (std::ranges::any_of(folded.nodes, [](const Node& node) { return node.op->is_control; }))
    function = expand_weights(lower_quantization(std::move(function), options, constants), options,
                              constants);
  function = simplify(recognize(function, false), options);
  dump(options, "recognize", function);
  return grow_caches(std::move(function), options);
}

}  // namespace weft::internal
