// Reductions, running totals and ranking.
#include <limits>

#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

/// The axes that a Reduce operator works on.
class Reducer {
 public:
  explicit Reducer(Call& call)
      : x_(call.input(0)), keeps_(call.flag("keepdims")), axes_(call.list("axes", 1)) {
    const bool allows_none = call.flag("noop_with_empty_axes");
    if (!axes_ || axes_->fixed_size(0) == 0)
      axes_ = iota(call.constant(allows_none ? 0 : x_.rank()));
    known_ = known_integers(*axes_);
    flags_ = select_axes(*axes_, x_.rank());
  }

  /// Applies the op of that name, and keeps the axes.
  Value apply(std::string_view op, Value x) const {
    const auto over = [op](Value input, const std::vector<int64_t>& axes) {
      Attributes attributes = {{"axes", axes}};
      if (op == "min" || op == "max") attributes.set("takes_empty", 1);
      return axes.empty() ? input : emit(op, {input}, attributes);
    };
    if (known_) return over(x, *known_);
    // Until the axes are known, each is split into a part that is reduced and a part that stays.
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Value chosen = equal(flags_[axis], 1);
      SizeList sizes = sizes_of(x);
      const Value kept = where(chosen, 1, size_of(x, axis));
      const SizeList parts = {count(x, 0, axis), where(chosen, size_of(x, axis), 1),
                              kept * count(x, axis + 1, x.rank())};
      sizes[axis] = kept;
      x = reshape(over(reshape(x, parts), {1}), sizes);
    }
    return x;
  }

  Value mean(Value x) const {
    if (known_) return apply("mean", x);
    Value elements = integer(x, 1);
    for (int axis = 0; axis < x.rank(); ++axis)
      elements *= where(equal(flags_[axis], 1), size_of(x, axis), 1);
    return apply("sum", x) / cast(elements, x.dtype());
  }

  /// Drops the axes, unless they are to be kept.
  Value finish(Value reduced) const { return keeps_ ? reduced : squeeze_axes(reduced, *axes_); }

 private:
  Value x_;
  bool keeps_;
  std::optional<Value> axes_;
  std::optional<std::vector<int64_t>> known_;
  Values flags_;
};

/// `for_integers` is the type that integers are reduced in, if not in their own.
Converter reduce(Value (*body)(const Reducer&, Value x), std::optional<DType> for_integers = {}) {
  return [=](Call& call) {
    const Reducer reducer(call);
    Value x = call.input(0);
    if (x.dtype() == DType::Bool) x = cast(x, DType::U8);
    if (for_integers && is_integer(x.dtype())) x = cast(x, *for_integers);
    return reducer.finish(body(reducer, x));
  };
}

Value log_sum_exp(const Reducer& reducer, Value x) {
  const Value largest = stop_gradient(reducer.apply("max", x));
  const Value shift = where(abs(largest) < std::numeric_limits<double>::infinity(), largest, 0);
  return log(reducer.apply("sum", exp(x - shift))) + shift;
}

Converter find_extreme(bool largest) {
  return [largest](Call& call) {
    const int axis = call.axis(call.input(0).rank());
    const Value found =
        position_of_extreme(call.input(0), axis, largest, call.flag("select_last_index"));
    return call.flag("keepdims") ? found : squeeze(found, axis);
  };
}

Converter accumulate(std::string_view op, double start) {
  return [=](Call& call) {
    const auto along = [&](Value x, int64_t axis) {
      if (call.flag("reverse")) x = flip(x, axis);
      if (call.flag("exclusive"))
        x = slice(pad_axis(x, axis, 1, 0, start), axis, 0, size_of(x, axis));
      x = emit(op, {x}, {{"axis", axis}});
      return call.flag("reverse") ? flip(x, axis) : x;
    };
    const Value x = call.input(0);
    const Value axis = cast(scalar(call.input(1)), DType::I64);
    if (const auto known = known_integers(axis)) return along(x, known->front());
    return reshape(along(around_axis(x, axis), 1), sizes_of(x));
  };
}

Outputs top_k(Call& call) {
  const Value x = call.input(0);
  const int64_t axis = call.axis(x.rank());
  const Value k = call.has("k") ? call.constant(call.integer("k")) : settle(scalar(call.input(1)));
  call.ignore("sorted");  // Sorted is one of the orders that "unsorted" allows.
  const Value keys = is_integer(x.dtype()) && x.dtype() != DType::U64 ? cast(x, DType::I64) : x;
  const int64_t largest = call.version() < 11 || call.flag("largest") ? 1 : 0;
  const Value indices = emit("top_indices", {keys, k}, {{"axis", axis}, {"largest", largest}});
  return Values{take_along(x, indices, axis), indices};
}

}  // namespace

Operators reduction_operators() {
  using R = const Reducer&;
  constexpr DType kExact = DType::F64;
  return {
      {"ArgMax", find_extreme(true)},
      {"ArgMin", find_extreme(false)},
      {"CumProd", accumulate("cumulative_product", 1)},
      {"CumSum", accumulate("cumulative_sum", 0)},
      {"ReduceL1", reduce([](R over, Value x) { return over.apply("sum", abs(x)); })},
      {"ReduceL2",
       reduce([](R over, Value x) { return root(over.apply("sum", square(x))); }, kExact)},
      {"ReduceLogSum", reduce([](R over, Value x) { return log(over.apply("sum", x)); }, kExact)},
      {"ReduceLogSumExp", reduce(log_sum_exp, kExact)},
      {"ReduceMax", reduce([](R over, Value x) { return over.apply("max", x); })},
      {"ReduceMean", reduce([](R over, Value x) { return over.mean(x); }, DType::I64)},
      {"ReduceMin", reduce([](R over, Value x) { return over.apply("min", x); })},
      {"ReduceProd", reduce([](R over, Value x) { return over.apply("product", x); })},
      {"ReduceSum", reduce([](R over, Value x) { return over.apply("sum", x); })},
      {"ReduceSumSquare", reduce([](R over, Value x) { return over.apply("sum", square(x)); })},
      {"TopK", top_k},
  };
}

}  // namespace weft::internal
