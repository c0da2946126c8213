// A run of layers whose images outgrow the cache takes the batch a few images at a time, so that
// each layer finds what the one before it wrote still there.
#include "weft/graph/compiler/slice_batches.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "weft/core/system/thread_scope.h"
#include "weft/graph/compiler/passes.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/steps.h"

namespace weft::internal {
namespace {

/// A slice's largest tensor: a few of them, and the weights, fit a last-level cache.
constexpr int64_t kSliceBytes = 3 << 20;

/// Bytes count as floats, since their layers take that much less time for each.
int64_t bytes_of(const TensorType& type) {
  return type.shape().num_elements() * std::max<int64_t>(element_bytes(type.dtype), 4);
}

class BatchSlicer {
 public:
  explicit BatchSlicer(const Function& source)
      : source_(source),
        builder_(Function{.values = source.values, .inputs = source.inputs}),
        mapped_(source.values.size()),
        is_fixed_(source.values.size()) {
    std::iota(mapped_.begin(), mapped_.end(), 0);
    for (size_t value = 0; value < is_fixed_.size(); ++value)
      is_fixed_[value] = source.values[value].constant != nullptr;
    for (const Node& node : source.nodes) {
      if (node.inputs.empty()) is_fixed_[node.results[0]] = true;
    }
  }

  Function run() {
    for (const Node& node : source_.nodes) {
      if (!node.inputs.empty() && !joins(node)) {
        finish_run();
        if (is_window(node) && has_fixed_weights(node) && bytes_touched(node) >= 4 * kSliceBytes)
          start_run(node);
      }
      if (!node.inputs.empty() && batch_ > 0) {
        run_.push_back(&node);
        continue;
      }
      const Values results = emit(node, [&](ValueId input) { return whole(input); });
      for (size_t i = 0; i < results.size(); ++i) mapped_[node.results[i]] = results[i].id();
    }
    finish_run();
    for (const Port& output : source_.outputs)
      builder_.output(output.role, output.name, whole(output.value));
    return builder_.finish();
  }

  static bool is_window(const Node& node) {
    return node.op->name == "convolution" || node.op->name == "integer_convolution" ||
           node.op->name == "pool";
  }

 private:
  int64_t bytes_touched(const Node& node) const {
    return std::max(bytes_of(source_.type(node.inputs[0])),
                    bytes_of(source_.type(node.results[0])));
  }
  int64_t rows_that_fit(const Node& node) const {
    return std::max<int64_t>(kSliceBytes * source_.type(node.results[0])[0].number() /
                                 std::max<int64_t>(bytes_touched(node), 1),
                             1);
  }
  bool has_fixed_weights(const Node& node) const {
    for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
      if (!is_image(node, slot) && !is_fixed_[node.inputs[slot]]) return false;
    }
    return true;
  }
  static bool is_image(const Node& node, size_t slot) {
    return !is_window(node) || slot == kInput || slot == kResidual;
  }
  bool is_in_run(ValueId value) const {
    return std::ranges::any_of(run_,
                               [&](const Node* member) { return member->results[0] == value; });
  }

  void start_run(const Node& node) {
    const TensorType& result = source_.type(node.results[0]);
    rows_ = rows_that_fit(node);
    // Integer layers are so short that it pays for each thread to keep to images of its own.
    const int64_t unit = node.op->name == "integer_convolution" ? active_threads() : 1;
    slice_rows_ = (rows_ + unit - 1) / unit * unit;
    rank_ = result.rank();
    batch_ = slice_rows_ < result[0].number() ? result[0].number() : 0;
  }

  bool joins(const Node& node) const {
    if (batch_ == 0 || node.results.size() != 1) return false;
    const TensorType& result = source_.type(node.results[0]);
    if (result.rank() != rank_ || result[0] != batch_) return false;
    const auto reads_run = [&](ValueId input) { return is_in_run(input); };
    if (!is_window(node))
      return (node.op->loop || node.op->post_op || node.op->name == "look_up" ||
              node.op->name == "add_steps") &&
             std::ranges::any_of(node.inputs, reads_run);
    // Smaller images want larger slices, over which to spread the reading of their weights.
    return rows_that_fit(node) < 4 * rows_ && bytes_touched(node) >= 2 * kSliceBytes &&
           has_fixed_weights(node);
  }

  Value whole(ValueId value) { return builder_.value(mapped_[value]); }

  template <typename Find>
  Values emit(const Node& node, const Find& find) {
    Values inputs;
    for (const ValueId input : node.inputs) inputs.push_back(find(input));
    builder_.set_origin(node.origin);
    return builder_.emit(*node.op, inputs, node.attributes);
  }

  void finish_run() {
    // One layer alone has nothing to hand on.
    const int64_t rows =
        std::ranges::count_if(run_, [](const Node* node) { return is_window(*node); }) > 1
            ? slice_rows_
            : batch_;
    std::map<ValueId, Values> slices;
    for (int64_t first = 0; first < batch_; first += rows) {
      // What comes from outside is cut first, so that it is there for an epilogue to read.
      std::map<ValueId, Value> parts;
      for (const Node* node : run_) {
        for (size_t slot = 0; slot < node->inputs.size(); ++slot) {
          const ValueId input = node->inputs[slot];
          const Value value = whole(input);
          if (rows == batch_ || !is_image(*node, slot) || is_in_run(input) ||
              value.rank() != rank_ || value.type()[0] != batch_)
            continue;
          parts.emplace(input, slice(value, 0, first, first + rows));
        }
      }
      for (const Node* node : run_) {
        const Value result = emit(*node, [&](ValueId input) {
          return parts.contains(input) ? parts.at(input) : whole(input);
        })[0];
        parts.emplace(node->results[0], result);
        slices[node->results[0]].push_back(result);
      }
    }
    // Those that nothing else reads are pruned.
    for (const auto& [value, parts] : slices) mapped_[value] = concatenate(parts, 0).id();
    run_.clear();
    batch_ = 0;
  }

  const Function& source_;
  FunctionBuilder builder_;
  std::vector<ValueId> mapped_;
  /// By value: whether it is a constant or a deferred weight.
  std::vector<bool> is_fixed_;
  /// The run being gathered, if `batch_` is not 0.
  std::vector<const Node*> run_;
  int64_t batch_ = 0;
  /// The images that fit, and those that a slice takes.
  int64_t rows_ = 0;
  int64_t slice_rows_ = 0;
  int rank_ = 0;
};

}  // namespace

Function slice_batches(Function function) {
  const auto is_large = [&](const Node& node) {
    if (!BatchSlicer::is_window(node)) return false;
    const TensorType& result = function.type(node.results[0]);
    return result[0] != 1 && bytes_of(result) >= 4 * kSliceBytes;
  };
  if (std::ranges::none_of(function.nodes, is_large)) return function;
  return prune(BatchSlicer(function).run());
}

}  // namespace weft::internal
