// What a model does before it knows its shapes, which leaves each plan little to do.
#pragma once

#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/graph/lowering.h"
#include "weft/graph/runtime/constants.h"

namespace weft::internal {

enum class WeightUse : uint8_t {
  Folded,
  Live,  ///< They stay inputs, so that each call reads them as a Trainer has left them.
};

/// The work that no size changes: the weights become constants, and are folded. Each open size of
/// an input gets a name.
Function fold_weights(const GraphData& graph, Piece piece, WeightUse use,
                      const CompileOptions& given, ConstantCache& constants);

/// For each open size of the inputs: 0 or 1, which may vanish or broadcast, or 2 for any other. For
/// each deciding input that is one bool, as a decoder's `use_cache_branch` is: its value.
using Variant = std::vector<int64_t>;
/// `inputs` are those of `folded`, in order.
Variant find_variant(const Function& folded, const std::vector<std::string>& deciding,
                     const std::vector<Tensor>& inputs);

/// The work that all inputs of this variant share.
Function specialize(const Function& folded, const std::vector<std::string>& deciding,
                    const Variant& variant, const CompileOptions& options,
                    ConstantCache& constants);

}  // namespace weft::internal
