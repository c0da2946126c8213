// Decision trees: for each row of x [rows, features] and each tree, the node that it ends in.
//
// Inputs: x; for each node its feature, its threshold and four successors, for a feature that is
// below, equal, above or NaN; each tree's root. A leaf succeeds itself, and no path has more than
// "depth" steps.
#include <algorithm>
#include <array>

#include "weft/core/system/threads.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

Types infer_tree_leaves(const Types& inputs, const Attributes& attributes) {
  constexpr int64_t kDeepestTree = 4096;
  require_rank(inputs[0], 2, 2);
  require_same_dtype(inputs[0], inputs[2]);
  require_rank(inputs[1], 1, 1);
  require_rank(inputs[4], 1, 1);
  require_vector(inputs[2], inputs[1][0], "list of thresholds");
  const auto is_index = [&](size_t input) { return inputs[input].dtype == DType::I64; };
  if ((inputs[0].dtype != DType::F32 && inputs[0].dtype != DType::F64) || !is_index(1) ||
      !is_index(3) || !is_index(4) || !may_equal(inputs[3].sizes, {inputs[1][0], 4})) {
    throw InvalidArgument("the inputs ", inputs, " do not describe trees");
  }
  if (const int64_t depth = attributes.integer("depth"); depth < 0 || depth > kDeepestTree)
    throw InvalidArgument("a tree may be up to ", kDeepestTree, " deep, not ", depth);
  return {{DType::I64, {inputs[0][0], inputs[4][0]}}};
}

struct Forest {
  /// Several rows go down a tree side by side, so that their loads overlap.
  static constexpr int64_t kAbreast = 16;

  template <typename T>
  void descend(const KernelArguments& arguments, int64_t begin, int64_t end) const {
    const auto* const features = arguments.input<int64_t>(1);
    const T* const thresholds = arguments.input<T>(2);
    const auto* const successors = arguments.input<int64_t>(3);
    for (int64_t tree = 0; tree < trees; ++tree) {
      for (int64_t first = begin; first < end; first += kAbreast) {
        const int64_t rows = std::min(kAbreast, end - first);
        const T* const x = arguments.input<T>(0) + first * width;
        std::array<int64_t, kAbreast> at;
        at.fill(arguments.input<int64_t>(4)[tree]);
        bool has_moved = true;
        for (int64_t step = 0; has_moved && step < depth; ++step) {
          has_moved = false;
          for (int64_t row = 0; row < rows; ++row) {
            const int64_t node = at[row];
            const T value = x[row * width + features[node]];
            const T limit = thresholds[node];
            const int outcome =
                3 - (value < limit) - (value <= limit) - (value < limit || value >= limit);
            at[row] = successors[4 * node + outcome];
            has_moved |= at[row] != node;
          }
        }
        for (int64_t row = 0; row < rows; ++row)
          arguments.result<int64_t>()[(first + row) * trees + tree] = at[row];
      }
    }
  }

  int64_t width;
  int64_t trees;
  int64_t depth;
};

/// It checks its tables once, and so declines unless they are constants.
Kernel prepare_tree_leaves(KernelRequest& request) {
  const Shape& x = request.inputs[0].shape;
  const auto is_within = [&](size_t input, int64_t size) {
    const Tensor* table = request.constants[input];
    if (table == nullptr) return false;
    const Tensor dense = table->contiguous();
    return std::ranges::all_of(dense.values<int64_t>(),
                               [&](int64_t index) { return index >= 0 && index < size; });
  };
  const int64_t nodes = request.inputs[1].shape[0];
  if (!is_within(1, x[1]) || !is_within(3, nodes) || !is_within(4, nodes)) return {};
  request.require_row_major();
  const Forest forest{x[1], request.inputs[4].shape[0], request.attributes->integer("depth")};
  const auto descend =
      request.inputs[0].dtype == DType::F32 ? &Forest::descend<float> : &Forest::descend<double>;
  return {"weft:trees", [forest, descend, rows = x[0]](const KernelArguments& arguments) {
            parallel_for(rows, 1 + 2048 / forest.trees, [&](int64_t begin, int64_t end) {
              (forest.*descend)(arguments, begin, end);
            });
          }};
}

Values descend_by_gathers(const Values& inputs, const Attributes& attributes) {
  const Value successors = reshape(inputs[3], {-1});
  Value at = broadcast_to(inputs[4], {size_of(inputs[0], 0), size_of(inputs[4], 0)});
  for (int64_t step = 0; step < attributes.integer("depth"); ++step) {
    const Value value = take_along(inputs[0], take(inputs[1], at, 0), 1);
    const Value limit = take(inputs[2], at, 0);
    const Value first = at * 4;
    at = take(
        successors,
        where(value < limit, first,
              where(value > limit, first + 2, where(equal(value, limit), first + 1, first + 3))),
        0);
  }
  return {at};
}

}  // namespace

std::vector<Op> tree_ops() {
  return {{.name = "tree_leaves",
           .inputs = {5},
           .infer = infer_tree_leaves,
           .prepare = prepare_tree_leaves,
           .decompose = descend_by_gathers}};
}

}  // namespace weft::internal
