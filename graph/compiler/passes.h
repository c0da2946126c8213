// The compiler's passes, one per file. `compile` in compile.h runs them in order.
#pragma once

#include <functional>
#include <span>
#include <variant>

#include "weft/core/named_tensors.h"
#include "weft/graph/compiler/compile_options.h"
#include "weft/ops/ir/op.h"

namespace weft::internal {

class ConstantCache;

/// What a pass emits for a node, given the counterparts of its inputs.
using NodeRewrite = std::function<Values(FunctionBuilder&, const Node&, const Values& inputs)>;
/// What an input becomes: an input of this type, or this constant.
using InputBinding = std::variant<TensorType, Tensor>;
using InputRewrite = std::function<InputBinding(const Port&, const TensorType&)>;

/// Emits `function` anew, which infers every type again. An error names the node's origin.
/// Either rewrite may be empty, to copy.
Function rewrite(const Function& function, const NodeRewrite& nodes,
                 const InputRewrite& inputs = {});

/// `FunctionBuilder::call`, where each node keeps its origin.
Values splice(FunctionBuilder& builder, const Function& function, const Values& arguments);

/// Gives inputs their real sizes or their values. Whatever depends only on sizes becomes constant.
inline Function bind(const Function& function, const InputRewrite& inputs) {
  return rewrite(function, {}, inputs);
}

/// The most elements of a tensor that a plan may depend on.
inline constexpr int64_t kMostDecidingElements = 64;
/// The small Data inputs that `bind` must give values, because they alone decide a size, or are the
/// condition of a branch.
std::vector<std::string> find_deciding_inputs(const Function& function);

/// Binds a Data input to the type of its tensor among `inputs`, or to a copy if it is deciding.
InputBinding bind_input(const std::string& name, const NamedTensors& inputs,
                        const std::vector<std::string>& deciding);

/// Like `count_uses`, without the nodes that read only a value's type.
std::vector<int> count_reads(const Function& function);

/// Drops the nodes that no output and no guard needs, and lets go of the constants that they read.
/// The other values keep their numbers.
Function prune(Function function);
/// The same, with the values numbered afresh.
Function remove_dead_code(const Function& function);
Function without_guards(Function function);

/// Folds constants, merges common code and removes identities, as far as the options allow, then
/// prunes. For identities, the function's named sizes must be 2 or more; patterns.h says why.
Function simplify(Function function, const CompileOptions& options);

/// `bind`, which also folds what becomes constant.
Function bind_and_fold(const Function& function, const InputRewrite& inputs);

/// Replaces groups of ops by the one op that they spell out. Named sizes must be 2 or more.
Function recognize(const Function& function, bool training);

/// Replaces the nodes whose ops satisfy `unwanted` by their decompositions, repeatedly.
Function decompose(Function function, const std::function<bool(const Op&)>& unwanted);

/// Gives each `gradient` node the ops between its two inputs as a body, so that no later pass can
/// part them. Throws InvalidArgument if the one does not follow from the other.
Function close_gradients(Function function);

/// Throws Unsupported, listing the nodes, if some op between a source and one of `results` has
/// neither a gradient rule nor a decomposition. Sizes need not be numbers. Returns for each source
/// whether a path of floats leads from it to a result.
std::vector<bool> require_gradients(std::span<const Value> results, std::span<const Value> sources);

/// A large constant that is computed only when a kernel asks for it, and kept only in the layout
/// that the kernel asks for. `compute` makes it from constants, in a function of its own.
Value defer(FunctionBuilder& builder, const std::function<Value(FunctionBuilder&)>& compute);

/// Moves a constant scale or shift per channel into the constant weights of the op before it.
/// The new weights are deferred, and the new biases are left for `simplify` to compute.
Function fold_scales(const Function& function);

/// Turns products and convolutions of quantised or 16-bit tensors into ops that read them as they
/// are, and takes from tables before it expands them. The function must have been simplified.
Function lower_quantization(Function function, const CompileOptions& options, ConstantCache& cache);
/// Inference: makes f32 of the weights that no such op has taken.
Function expand_weights(Function function, const CompileOptions& options, ConstantCache& cache);
/// Has those ops write bytes, and keeps activations in bytes up to the next of them. Named sizes
/// must be 2 or more.
Function fuse_quantization(Function function, const CompileOptions& options);

/// Joins the matrix products that have the same left operand and constant weights.
Function merge_projections(const Function& function, ConstantCache& cache);

/// Inference: turns loops and scans into "repeat", moves constants into the bodies that read them,
/// and simplifies those.
Function lower_control(Function function, const CompileOptions& options);

/// Inference: names the length of each input with rows appended, so that patterns can follow it.
Function name_cache_lengths(Function function);
/// Inference: where attention of one query reads an input with one more row, which is also an
/// output, has it append the row in place. Named sizes must be 2 or more.
Function grow_caches(Function function, const CompileOptions& options);

/// F32 instead of BF16 on a CPU without it, with a warning the first time.
Precision usable_precision(Precision wanted);
/// Rounds the operands of convolutions and matrix products to bfloat16. With `simulate`, the f32
/// kernels then run on them.
Function lower_precision(const Function& function, bool simulate);

/// Whether an op that could be an epilogue reads a view of the result of a product or a
/// convolution.
bool has_distant_epilogue(const Function& function);
/// Moves activations and residual sums in front of the reshapes and transposes that part them from
/// a product or a convolution. All sizes must be numbers.
Function hoist_epilogues(Function function, const CompileOptions& options);

/// Joins the layers of an image network that one of weft's own kernels runs together. All sizes
/// must be numbers.
Function fuse_image_layers(Function function);

/// Joins an op that takes an epilogue with the element-wise ops that alone read its result.
Function fuse_epilogues(Function function);

/// Has a batch norm's backward kernel also take the gradient of the ReLU or ReLU6 after the norm.
Function fuse_norm_gates(Function function);

/// Joins element-wise ops of one shape into loops.
/// For oneDNN's sake, a vertex's sum or product of two whole tensors may stay apart.
Function fuse_loops(Function function, const CompileOptions& options);

/// A node of the fused op `op`, whose body is `nodes` and whose results are `results`. With
/// `merge_inputs`, a value that is read twice is passed once.
Node outline(const Function& function, std::string_view op, std::span<const size_t> nodes,
             const std::vector<ValueId>& results, bool merge_inputs);

/// Leaves every recurrence to oneDNN's primitive, unless weft's own kernels come first.
Function keep_recurrences_whole(Function function, const CompileOptions& options);
/// Lets gradients pass straight through a quantisation that is converted back. No value changes.
Function pass_through_rounding(Function function);

}  // namespace weft::internal
