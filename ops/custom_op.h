// An op of your own: a struct with a kernel, and a gradient if it is to be trained through.
//
//   struct Median {
//     static constexpr std::string_view kType = "acme.Median";
//     int64_t width = 3;
//     void fields(auto& visit) { visit("width", width); }  // every member, as in a vertex
//     TensorType result_type(std::span<const TensorType> inputs) const;
//     void compute(std::span<const Tensor> inputs, std::span<Tensor> results) const;
//     OpGradients gradients(const OpCall& call) const;
//   };
//
// Without `result_type`, the one result has the type of the first input. For several results it
// returns a std::vector. It throws InvalidArgument for inputs that do not suit the op. Sizes may
// still be names, but where those of the inputs are numbers, so must those of the results be.
//
// `compute` gets contiguous tensors, which last for that call, and must write every element of the
// results. It must depend on nothing but its inputs and fields, and may run on several threads at
// once.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "weft/ops/fields.h"
#include "weft/ops/value.h"

namespace weft {

/// The most inputs of an op of your own, and the most results.
inline constexpr size_t kMostOpTensors = 16;

/// What an op's `gradients` is told. All sizes are numbers by then.
struct OpCall {
  std::vector<Value> inputs;
  std::vector<Value> results;
  /// The gradient of the loss with respect to each result.
  std::vector<Value> gradients;
};

/// The gradient with respect to each input, made with any functions of values, `call_op` among
/// them. Those that are empty or left out get none.
using OpGradients = std::vector<std::optional<Value>>;

template <typename O>
concept CustomOp =
    requires(const O& op, std::span<const Tensor> inputs, std::span<Tensor> results) {
      { O::kType } -> std::convertible_to<std::string_view>;
      op.compute(inputs, results);
    };

namespace detail {

struct AnyOp {
  virtual ~AnyOp() = default;
  virtual std::vector<TensorType> result_types(std::span<const TensorType> inputs) const = 0;
  virtual void compute(std::span<const Tensor> inputs, std::span<Tensor> results) const = 0;
  virtual std::optional<OpGradients> gradients(const OpCall& call) const = 0;
};

template <typename O>
struct HeldOp final : AnyOp {
  explicit HeldOp(const Attributes& fields) : op(read_fields<O>(fields)) {}

  std::vector<TensorType> result_types(std::span<const TensorType> inputs) const override {
    if constexpr (requires { op.result_type(inputs); }) {
      return {op.result_type(inputs)};
    } else {
      return {inputs[0]};
    }
  }
  void compute(std::span<const Tensor> inputs, std::span<Tensor> results) const override {
    op.compute(inputs, results);
  }
  std::optional<OpGradients> gradients([[maybe_unused]] const OpCall& call) const override {
    if constexpr (requires { op.gradients(call); }) return op.gradients(call);
    return std::nullopt;
  }

  O op;
};

using OpFactory = std::unique_ptr<AnyOp> (*)(const Attributes& fields);
void register_op(std::string_view type, const std::type_info& identity, OpFactory factory);
std::vector<Value> emit_op(std::string_view type, const Attributes& fields,
                           std::span<const Value> inputs);

template <typename O>
concept HasSeveralResults =
    requires(const O& op, std::span<const TensorType> inputs) { op.result_type(inputs).front(); };

}  // namespace detail

/// Lets `load` read a file that holds the op. `call_op` does this too. Throws InvalidArgument if
/// another struct has that `kType`.
template <CustomOp O>
void register_op() {
  static_assert(
      std::is_empty_v<O> || requires(O op, detail::FieldWriter writer) { op.fields(writer); },
      "list the op's members in `fields`, or its kernel would run without them");
  detail::register_op(O::kType, typeid(O), [](const Attributes& fields) {
    return std::unique_ptr<detail::AnyOp>(new detail::HeldOp<O>(fields));
  });
}

/// The op's result, or a std::vector of them if `result_type` gives one.
template <CustomOp O>
auto call_op(const O& op, std::span<const Value> inputs) {
  register_op<O>();
  if constexpr (detail::HasSeveralResults<O>) {
    return detail::emit_op(O::kType, detail::write_fields(op), inputs);
  } else {
    return Value(detail::emit_op(O::kType, detail::write_fields(op), inputs)[0]);
  }
}
template <CustomOp O, std::same_as<Value>... More>
auto call_op(const O& op, Value first, More... more) {
  const Value inputs[] = {first, more...};
  return call_op(op, std::span<const Value>(inputs));
}

}  // namespace weft
