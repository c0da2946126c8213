// Op: everything that weft knows about one kind of node, and the registry of them.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/core/loops/loops.h"
#include "weft/ops/ir/function_builder.h"
#include "weft/ops/ir/kernel.h"

namespace weft::internal {

using Types = std::vector<TensorType>;

/// What a gradient rule sees of its node. All sizes are numbers by then.
struct Backward {
  const Attributes& attributes;
  Values inputs;
  Values results;
  /// The gradient of each result; empty for one that the loss does not depend on.
  std::vector<std::optional<Value>> gradients;

  /// The gradient of a result, as zeros if it has none.
  Value gradient(size_t result = 0) const;
};

/// One per input, or fewer: those left out or empty get none. A gradient may have the shape that
/// its input was broadcast to. Those that nothing needs are pruned afterwards.
using Gradients = std::vector<std::optional<Value>>;

/// For an op (x, weight, optional bias) that is linear in the last two: where its output channels
/// lie in the result and in the weight.
struct ChannelAxes {
  int64_t result = 0;
  int64_t weight = 0;
};

struct Op {
  struct Arity {
    size_t least = 1;
    size_t most = least;
  };
  static constexpr size_t kAny = std::numeric_limits<size_t>::max();

  /// Part of the file format, like the names of the attributes.
  std::string_view name;
  Arity inputs;

  /// The only shape rule. It also checks the attributes, which may come from a file.
  std::function<Types(const Types&, const Attributes&)> infer;
  /// Without one, the decomposition is differentiated.
  std::function<Gradients(const Backward&)> gradient;
  /// Returns an empty kernel to decline, and the decomposition runs instead.
  std::function<Kernel(KernelRequest&)> prepare;
  /// The same results from simpler ops. All sizes are numbers by then.
  std::function<Values(const Values&, const Attributes&)> decompose;
  /// A value that can stand for the node, given what is known of its inputs by now. It is asked
  /// each time that the node is emitted.
  std::function<std::optional<Value>(std::span<const Value>, const Attributes&)> shortcut;
  /// The body that can stand for the node, on all inputs but the first, if that is known by now.
  std::function<const Function*(Value first, const Attributes&)> chosen_body;

  // Traits, which passes ask for.

  /// An element-wise op's loop, given its input and result types. Chains of these are fused.
  std::function<BlockFunction(const Types& inputs, DType result)> loop;
  /// How this op runs as part of the kernel before it.
  std::optional<PostOp::Kind> post_op;
  /// Whether `prepare` can run these as its `KernelRequest::epilogue`.
  std::function<bool(std::span<const PostOp::Kind>)> takes_epilogue;
  /// Lets a constant scale and shift per channel be folded into the weights.
  std::function<std::optional<ChannelAxes>(const Types&, const Attributes&)> channel_axes;
  /// A guard has no results and throws to stop the plan. No state is written before it.
  bool is_guard = false;
  /// Its input must be a constant once the function is bound, so the plan depends on its elements.
  /// If they come from data, a new stage begins here.
  bool decides_sizes = false;
  /// It selects by data. Its last result counts how much of the others is in use.
  bool selects = false;
  /// It has no kernel, and a Program runs it between two plans.
  bool is_control = false;
  /// It reads its input's type and none of its elements.
  bool reads_type_only = false;
  /// It makes a weight larger, so it is not folded on a constant matrix.
  bool expands = false;
  /// Only the compiler emits it, so it is never saved and no file may name it.
  bool compiler_only = false;
};

/// Throws InvalidArgument if there is no such op.
const Op& find_op(std::string_view name);
/// Every op, by name.
std::vector<const Op*> all_ops();

// The families, one per file. A new one is added to the list in registry.cc.
std::vector<Op> unary_ops();
std::vector<Op> binary_ops();
std::vector<Op> activation_ops();
std::vector<Op> softmax_ops();
std::vector<Op> reduction_ops();
std::vector<Op> shape_ops();
std::vector<Op> slicing_ops();
std::vector<Op> gather_ops();
std::vector<Op> scatter_ops();
std::vector<Op> ordering_ops();
std::vector<Op> binding_ops();
std::vector<Op> matmul_ops();
std::vector<Op> attention_ops();
std::vector<Op> convolution_ops();
std::vector<Op> pooling_ops();
std::vector<Op> batch_norm_ops();
std::vector<Op> layer_norm_ops();
std::vector<Op> feature_ops();
std::vector<Op> recurrence_ops();
std::vector<Op> lstm_ops();
std::vector<Op> gru_ops();
std::vector<Op> scan_ops();
std::vector<Op> control_ops();
std::vector<Op> selection_ops();
std::vector<Op> tree_ops();
std::vector<Op> cache_ops();
std::vector<Op> random_ops();
std::vector<Op> guard_ops();
std::vector<Op> adam_ops();
std::vector<Op> fused_ops();
std::vector<Op> image_fusion_ops();
std::vector<Op> bf16_ops();
std::vector<Op> quantization_ops();
std::vector<Op> integer_ops();
std::vector<Op> derivative_ops();
std::vector<Op> ctc_ops();
std::vector<Op> custom_ops();
std::vector<Op> row_ops();

}  // namespace weft::internal
