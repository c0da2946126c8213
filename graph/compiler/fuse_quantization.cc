// Each rounding to bytes is taken back through the ops before it, until it meets a kernel that can
// write bytes, or the bytes that those ops began from. So no floats lie between two layers.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/ops/ir/evaluate.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/sliding.h"

namespace weft::internal {
namespace {

/// How far back a rounding is taken, and how many ops a table stands for.
constexpr int kMostOpsBack = 12;

/// Bytes in constant steps.
struct FixedBytes {
  static std::optional<FixedBytes> behind(Value x) {
    const std::optional<Bytes> bytes = bytes_behind(x);
    const std::optional<Steps> steps = bytes ? bytes->steps() : std::nullopt;
    return steps ? std::optional(FixedBytes{bytes->values, *steps}) : std::nullopt;
  }

  Value values;
  Steps steps;
};

Value round_to(Value x, const Steps& steps) {
  const auto number = [&](float value) { return x.builder().constant(Tensor::scalar(value)); };
  return emit("quantize", {x, number(steps.scale), number(steps.zero)},
              {{"axis", 0},
               {"block", 0},
               {"to", "u8"},
               {"low", static_cast<int64_t>(steps.low)},
               {"high", static_cast<int64_t>(steps.high)}});
}

/// Moves the clamps at the end of `x` into the bounds of the steps.
void absorb_clamps(Value& x, Steps& steps) {
  const auto step_of = [&](double bound) {
    return std::clamp(std::nearbyint(static_cast<float>(bound) / steps.scale) + steps.zero,
                      steps.low, steps.high);
  };
  while (const std::optional<Made> made = made_by(x)) {
    const std::string_view op = made->op->name;
    if (op == "relu" || op == "relu6") {
      steps.low = step_of(0);
      if (op == "relu6") steps.high = step_of(6);
      x = made->inputs[0];
      continue;
    }
    if (op != "maximum" && op != "minimum") return;
    const size_t side = number_of(made->inputs[1]) ? 0 : 1;
    const std::optional<double> bound = number_of(made->inputs[1 - side]);
    if (!bound || std::isnan(*bound) || made->inputs[side].rank() != x.rank()) return;
    (op == "maximum" ? steps.low : steps.high) = step_of(*bound);
    x = made->inputs[side];
  }
}

/// Works out a function of each element of one tensor of bytes on all 256 of them.
class Tabulation {
 public:
  std::optional<Value> look_up(Value x, const Steps& steps) {
    const std::optional<Value> real = copy(x, kMostOpsBack);
    if (!real || !source_ || source_->rank() != x.rank()) return std::nullopt;
    const std::optional<Tensor> table = evaluate(round_to(*real, steps));
    if (!table) return std::nullopt;
    return emit("look_up", {*source_, x.builder().constant(*table)});
  }

 private:
  std::optional<Value> copy(Value x, int depth) {
    if (const Tensor* constant = constant_of(x))
      return constant->num_elements() == 1 ? std::optional(table_.constant(constant->reshape({})))
                                           : std::nullopt;
    std::optional<Made> made = made_by(x);
    const std::string_view op = made ? made->op->name : "";
    if (x.dtype() == DType::U8 && op != "look_up") {
      if (source_ && source_->id() != x.id()) return std::nullopt;
      source_ = x;
      Tensor all = Tensor::uninitialized(DType::U8, {256});
      std::iota(all.mutable_values<uint8_t>().begin(), all.mutable_values<uint8_t>().end(), 0);
      return table_.constant(all);
    }
    if (!made || depth == 0 || --budget_ < 0 ||
        (!made->op->loop && !made->op->post_op && op != "dequantize" && op != "look_up"))
      return std::nullopt;
    for (Value& input : made->inputs) {
      const bool is_table = op == "look_up" && &input == &made->inputs[1];
      const std::optional<Value> own =
          is_table ? table_.constant(*constant_of(input)) : copy(input, depth - 1);
      if (!own) return std::nullopt;
      input = *own;
    }
    return made->on(made->inputs[0]);
  }

  FunctionBuilder table_;
  std::optional<Value> source_;
  int budget_ = 4 * kMostOpsBack;
};

/// An average with one divisor, as a depthwise convolution with ones.
std::optional<Made> average_as_convolution(const Made& average) {
  constexpr int64_t kMostCells = 256;
  const std::string_view op = average.op->name;
  if (op != "pool" && op != "mean") return std::nullopt;
  const Value x = average.inputs[0];
  if (x.rank() < 3 || x.rank() > 4 || !x.type().is_concrete() || x.fixed_size(1) < 2)
    return std::nullopt;
  Attributes attributes = op == "pool" ? average.attributes : window_attributes({}, x);
  const Shape image = shape_of(x).take_last(x.rank() - 2);
  const Shape kernel = op == "pool" ? Shape(attributes.integers("kernel")) : image;
  if (op == "mean") {
    const std::vector<int64_t>& axes = average.attributes.integers("axes");
    if (std::ssize(axes) != image.rank() ||
        std::ranges::any_of(axes, [&](int64_t axis) { return normalize_axis(axis, x.rank()) < 2; }))
      return std::nullopt;
  } else {
    const auto is_padded = [](const SlidingAxis& axis) { return axis.before + axis.after > 0; };
    if (!attributes.contains("count_padding") || is_set(attributes, "ceil_mode") ||
        (!is_set(attributes, "count_padding") &&
         std::ranges::any_of(slide(x.type().sizes, attributes.integers("kernel"), attributes),
                             is_padded)))
      return std::nullopt;
  }
  const int64_t cells = kernel.num_elements();
  const std::optional<FixedBytes> bytes = FixedBytes::behind(x);
  if (!bytes || cells == 0 || cells > kMostCells) return std::nullopt;
  const int64_t channels = x.fixed_size(1);
  const auto full = [&](DType dtype, const Shape& shape, double number) {
    return x.builder().constant(Tensor::full(dtype, shape, number));
  };
  attributes.set("groups", channels);
  attributes.set("is_narrow", 1);
  return Made{&find_op("integer_convolution"),
              {bytes->values, full(DType::I8, kernel.prepend({channels, 1}), 1),
               full(DType::F32, {channels}, 0),
               full(DType::F32, {channels}, 1.0 / static_cast<double>(cells)),
               full(DType::F32, {channels}, 0), full(DType::F32, {}, bytes->steps.scale),
               full(DType::I32, {}, bytes->steps.zero)},
              attributes};
}

class RoundingFusion {
 public:
  explicit RoundingFusion(const Function& source) : counts_(count_reads(source)) {}

  Values emit(FunctionBuilder& builder, const Node& node, const Values& inputs) {
    std::optional<Steps> steps;
    if (node.op->name == "quantize" && node.attributes.text("to") == "u8" && inputs[1].rank() == 0)
      steps = Bytes{inputs[0], {inputs[1], inputs[2]}}.steps();
    if (steps) {
      steps->low = static_cast<float>(node.attributes.integer("low"));
      steps->high = static_cast<float>(node.attributes.integer("high"));
    }
    Values results = steps ? Values{to_bytes(inputs[0], *steps, kMostOpsBack)}
                           : builder.emit(*node.op, inputs, node.attributes);
    for (size_t i = 0; i < results.size(); ++i) reads_.add(results[i], counts_[node.results[i]]);
    return results;
  }

 private:
  Value to_bytes(Value x, Steps steps, int depth) const {
    const Value whole = x;
    const Steps given = steps;
    absorb_clamps(x, steps);
    if (const auto bytes = FixedBytes::behind(x); bytes && bytes->steps == steps)
      return bytes->values;
    // What is read elsewhere is computed in floats anyway.
    if (const std::optional<Made> made = reads_.only(x);
        made && depth > 0 && reads_.count(whole) <= 1) {
      if (const std::optional<Value> bytes = take_back(*made, steps, depth)) return *bytes;
    }
    if (const std::optional<Value> bytes = Tabulation().look_up(x, steps)) return *bytes;
    return round_to(whole, given);
  }

  std::optional<Value> take_back(Made made, const Steps& steps, int depth) const {
    const std::string_view op = made.op->name;
    if (op.starts_with("integer_")) return ending_in(made, steps);
    if (op == "add") return add(made.inputs, steps);
    if (const std::optional<Made> average = average_as_convolution(made))
      return ending_in(*average, steps);
    if (made.op->post_op && made.inputs.size() == 1) {
      std::optional<Made> product = integer_product(made.inputs[0]);
      if (!product) return std::nullopt;
      product->attributes.set("activation", static_cast<int64_t>(*made.op->post_op));
      return ending_in(*product, steps);
    }
    // To round all of a table would cost more than to round what is taken from it.
    const bool selects = (op == "take" || op == "slice") && !FixedBytes::behind(made.inputs[0]);
    if (selects ||
        (op != "concatenate" && op != "pad" && !moves_elements(*made.op, made.attributes)))
      return std::nullopt;
    for (Value& input : made.inputs) {
      if (input.dtype() == DType::F32) input = to_bytes(input, steps, depth - 1);
    }
    return made.on(made.inputs[0]);
  }

  std::optional<Made> integer_product(Value value) const {
    const std::optional<Made> made = reads_.only(value);
    return made && made->op->name.starts_with("integer_") ? made : std::nullopt;
  }

  static Value ending_in(Made product, const Steps& steps) {
    product.attributes.set("last", steps.as_attribute());
    return product.on(product.inputs[0]);
  }

  std::optional<Value> add(const Values& terms, const Steps& steps) const {
    if (!surely_equal(terms[0].type().sizes, terms[1].type().sizes)) return std::nullopt;
    const std::array bytes = {FixedBytes::behind(terms[0]), FixedBytes::behind(terms[1])};
    // The later term first, so that nothing waits longer than it must.
    const size_t later = terms[0].id() > terms[1].id() ? 0 : 1;
    for (const size_t side : {later, 1 - later}) {
      const std::optional<FixedBytes>& own = bytes[side];
      const std::optional<FixedBytes>& residual = bytes[1 - side];
      std::optional<Made> product = integer_product(own ? own->values : terms[side]);
      if (!residual || !product || reads_.count(terms[side]) > 1 ||
          product->inputs[kInput].dtype() != DType::U8 || product->inputs.size() > kResidual ||
          product->attributes.contains("activation"))
        continue;
      if (own) {
        const Steps first = Steps::find(product->attributes, "last").value();
        if (first.scale != own->steps.scale || first.zero != own->steps.zero) continue;
        product->attributes.set("first", first.as_attribute());
      }
      product->inputs.push_back(residual->values);
      product->attributes.set("residual", residual->steps.as_attribute());
      return ending_in(*product, steps);
    }
    const auto& [left, right] = bytes;
    if (!left || !right) return std::nullopt;
    return internal::emit("add_steps", {left->values, right->values},
                          {{"first", left->steps.as_attribute()},
                           {"residual", right->steps.as_attribute()},
                           {"last", steps.as_attribute()}});
  }

  std::vector<int> counts_;
  Reads reads_;
};

}  // namespace

Function fuse_quantization(Function function, const CompileOptions& options) {
  const auto has_fixed_steps = [&](const Node& node) {
    return node.op->name == "quantize" && function.values[node.inputs[1]].constant;
  };
  if (!options.fuse_epilogues || std::ranges::none_of(function.nodes, has_fixed_steps))
    return function;
  RoundingFusion fusion(function);
  return simplify(rewrite(function, std::bind_front(&RoundingFusion::emit, &fusion)), options);
}

}  // namespace weft::internal
