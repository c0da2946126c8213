// Value: a tensor that a graph will compute. Vertices, losses and updaters are written with these.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <variant>

#include "weft/ops/tensor_type.h"

namespace weft {
namespace internal {
class FunctionBuilder;
using ValueId = int32_t;
}  // namespace internal

/// A handle, valid only during the `build` call that received or made it. The functions of
/// ops/math.h, ops/structure.h and ops/neural.h make new values from it, and throw InvalidArgument
/// at once if the types do not suit them.
class Value {
 public:
  /// What is known before the graph runs.
  const TensorType& type() const;
  DType dtype() const { return type().dtype; }
  int rank() const { return type().rank(); }
  /// The size of an axis that must not depend on the input. Throws InvalidArgument if it does.
  int64_t fixed_size(int64_t axis) const;

  /// For a padded sequence, a bool [batch, time] that is true at the steps which are present.
  /// Ops return values without one. A vertex's result inherits the masks of the vertex's inputs,
  /// if it keeps their first two axes, unless `with_mask` has decided otherwise.
  std::optional<Value> mask() const;
  /// This value with that mask, or with none. Throws InvalidArgument for a mask of another type.
  Value with_mask(const std::optional<Value>& mask) const;
  /// Whether `with_mask` has yet to decide.
  bool inherits_mask() const { return mask_ == kInherited; }

  // For weft's own use: the value's place in the function that is being built.
  Value(internal::FunctionBuilder& builder, internal::ValueId id) : builder_(&builder), id_(id) {}
  internal::FunctionBuilder& builder() const { return *builder_; }
  internal::ValueId id() const { return id_; }

 private:
  static constexpr internal::ValueId kInherited = -1;
  static constexpr internal::ValueId kNoMask = -2;

  internal::FunctionBuilder* builder_;
  internal::ValueId id_;
  internal::ValueId mask_ = kInherited;
};

/// A Value, or a number that takes the element type of the Value beside it.
struct ValueOrNumber {
  ValueOrNumber(Value value) : held(value) {}
  template <std::integral Number>
  ValueOrNumber(Number number) : held(static_cast<int64_t>(number)) {}
  template <std::floating_point Number>
  ValueOrNumber(Number number) : held(static_cast<double>(number)) {}

  std::variant<Value, int64_t, double> held;
};

/// A copy of `tensor`, in the same graph as `neighbour`.
Value constant(Value neighbour, const Tensor& tensor);
/// A scalar with the element type of `neighbour`.
Value scalar_like(Value neighbour, double number);

}  // namespace weft
