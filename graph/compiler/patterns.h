// Ways to look at how a value was computed, for the passes that match patterns of ops.
//
// Two sizes of one name count as equal here. That holds only if the name stands for 2 or more,
// since a size of 1 may have been broadcast. So a function's smaller sizes must be bound before
// such a pass.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/ops/ir/op.h"

namespace weft::internal {

/// A copy of a node, which stays valid while more are emitted.
struct Made {
  /// The first result of the same op on another first input.
  Value on(Value first) const;

  const Op* op = nullptr;
  Values inputs;
  Attributes attributes;
};

/// The node whose first result is `value`, if there is one and, unless `op` is empty, it has that
/// op.
std::optional<Made> made_by(Value value, std::string_view op = {});

/// The element of a floating-point constant that has just one.
std::optional<double> number_of(Value value);
/// Whether `value` is a constant with `number` in all its elements.
bool is_all(Value value, double number);

/// Whether the sizes are sure to be the same.
bool surely_equal(std::span<const Size> left, std::span<const Size> right);
/// The same for the last `count` axes, which both must have.
bool end_alike(Value left, Value right, int count);

/// The order of a transpose, without negative axes.
std::vector<int64_t> order_of(const Made& transpose);
std::vector<int64_t> inverse_order(const std::vector<int64_t>& order);

/// Whether `operand` has the one number for each position along `axis` of `result`, and broadcasts
/// along its other axes.
bool runs_along(Value operand, Value result, int64_t axis);

/// How often the elements of each value are read, in a function that is being emitted.
class Reads {
 public:
  void add(Value value, int count);
  int count(Value value) const {
    return value.id() < std::ssize(counts_) ? counts_[value.id()] : 0;
  }
  /// `made_by`, for a value that has one reader at most, and so goes if that reader does.
  std::optional<Made> only(Value value, std::string_view op = {}) const {
    return count(value) <= 1 ? made_by(value, op) : std::nullopt;
  }

 private:
  std::vector<int> counts_;
};

/// A value as the end of a chain of reshapes and transposes that nothing else reads.
struct Viewed {
  Viewed(Value end, const Reads& reads);
  /// The same chain on a value with the sizes of `base`.
  Value replay(Value other) const;

  Value base;
  /// The last first.
  std::vector<Made> views;
};

/// `value` as a product with a constant number, or a quotient by one.
struct Scaled {
  Value operand;
  double factor = 1;
};
std::optional<Scaled> as_scaled(Value value);

/// Gives a better value that equals an f32 one, if it can.
using Rule = std::function<std::optional<Value>(Value, const Reads&)>;
/// Emits the function anew, and offers each value to the rules in turn.
Function apply_rules(const Function& function, const std::vector<Rule>& rules);

// The rules of `recognize` that have files of their own. Each gives a value equal to `value`.
std::optional<Value> recognize_activation(Value value, const Reads& reads);
std::optional<Value> recognize_layer_norm(Value value, const Reads& reads);
std::optional<Value> recognize_attention(Value value, const Reads& reads, bool training);

/// A value equal to `value` that takes fewer ops or copies, if the last ops changed nothing.
std::optional<Value> remove_identity(Value value);

}  // namespace weft::internal
