// Whichever way a model spells them, its quantised layers arrive here as products and convolutions
// of dequantised tensors. They leave as the ops of ops/families/integer.cc, on unsigned
// activations.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/graph/runtime/constants.h"
#include "weft/ops/ir/evaluate.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

/// So many products of bytes, each less its zero point, fit into 32 bits.
constexpr int64_t kMostDepth = 32768;

/// The same steps in the other type of bytes, whose zero point is 128 away.
Value flip_sign(Value bytes) {
  const bool is_signed = bytes.dtype() == DType::I8;
  return emit("bit_cast", {bytes ^ (is_signed ? -128 : 128)}, {{"to", is_signed ? "u8" : "i8"}});
}

/// `value` as a constant, if its node reads nothing else.
Value folded(Value value) {
  const std::optional<Made> made = made_by(value);
  return made && std::ranges::all_of(made->inputs, constant_of)
             ? value.builder().constant(compute_stored(value))
             : value;
}

Value floats(FunctionBuilder& builder, const Shape& shape, double number) {
  return builder.constant(Tensor::full(DType::F32, shape, number));
}

/// The right operand of a product or a convolution, before it became f32.
struct SmallWeight {
  static std::optional<SmallWeight> find(const Node& node, Value weight) {
    const bool is_product = node.op->name == "matmul";
    if (!weight.type().is_concrete() || (is_product && weight.rank() != 2) ||
        shape_of(weight).num_elements() == 0)
      return std::nullopt;
    bool is_transposed = is_product && !is_set(node.attributes, "transpose_right");
    while (const std::optional<Made> view =
               is_product ? made_by(weight, "transpose") : std::nullopt) {
      is_transposed ^= order_of(*view)[0] == 1;
      weight = view->inputs[0];
    }
    const std::optional<Made> made = made_by(weight);
    if (!made || !made->op->expands) return std::nullopt;
    SmallWeight small{made->inputs[0], std::nullopt, is_transposed};
    if (made->op->name == "widen") return small;
    small.scaling = Scaling::of(made->inputs, made->attributes);
    return element_bytes(small.values.dtype()) == 1 ? std::optional(small) : std::nullopt;
  }

  int64_t columns() const { return values.fixed_size(is_transposed ? 1 : 0); }
  int64_t depth() const { return shape_of(values).num_elements() / columns(); }
  bool has_scale_by_column() const {
    return scaling && (scaling->scale.rank() == 0 ||
                       (scaling->block == 0 && scaling->axis == (is_transposed ? 1 : 0)));
  }
  bool has_blocks_along_depth() const {
    return scaling && scaling->block > 0 && scaling->axis == (is_transposed ? 0 : 1);
  }

  Value values;
  /// Empty for 16-bit floats.
  std::optional<Scaling> scaling;
  /// Whether the columns of the result are its second axis.
  bool is_transposed = false;
};

class QuantizationLowering {
 public:
  QuantizationLowering(const Function& source, ConstantCache& cache)
      : counts_(count_reads(source)), cache_(cache) {}

  Values emit(FunctionBuilder& builder, const Node& node, const Values& inputs) {
    const std::optional<Value> better = improve(node, inputs);
    Values results = better ? Values{*better} : builder.emit(*node.op, inputs, node.attributes);
    for (size_t i = 0; i < results.size(); ++i) reads_.add(results[i], counts_[node.results[i]]);
    return results;
  }

 private:
  std::optional<Value> improve(const Node& node, const Values& inputs) {
    const std::string_view op = node.op->name;
    if (op == "matmul" || op == "convolution") return lower_product(node, inputs);
    if (op == "add" || op == "multiply") return absorb(op, inputs);
    if (op == "exact") return make_exact(inputs[0]);
    if (op == "take" && is_floating(inputs[0].dtype())) return take_first(node, inputs);
    return inputs.empty() ? std::nullopt : make_unsigned(node, inputs);
  }

  Value as_signed(Value bytes) {
    const Value flipped = flip_sign(bytes);
    unsigned_.emplace(flipped.id(), bytes);
    return flipped;
  }

  /// Signed activations become unsigned, from where they are made to where they are read.
  std::optional<Value> make_unsigned(const Node& node, Values inputs) {
    const std::string_view op = node.op->name;
    Attributes attributes = node.attributes;
    const auto again = [&] { return inputs[0].builder().emit(*node.op, inputs, attributes)[0]; };
    if (op == "quantize" && attributes.text("to") == "i8" && inputs[1].rank() == 0) {
      inputs[2] = folded(inputs[2] + 128);
      attributes.set("to", "u8");
      for (const char* bound : {"low", "high"})
        attributes.set(bound, attributes.integer(bound) + 128);
      return as_signed(again());
    }
    if (inputs[0].dtype() != DType::I8 || is_stored(inputs[0])) return std::nullopt;
    const auto as_unsigned = [&](Value bytes) {
      return unsigned_.contains(bytes.id()) ? unsigned_.at(bytes.id()) : flip_sign(bytes);
    };
    if (op == "dequantize" && inputs[1].rank() == 0) {
      inputs = {as_unsigned(inputs[0]), inputs[1], folded(inputs[2] + 128)};
      return again();
    }
    if (!unsigned_.contains(inputs[0].id()) ||
        (op != "concatenate" && !moves_elements(*node.op, attributes)))
      return std::nullopt;
    for (Value& input : std::span(inputs).first(op == "concatenate" ? inputs.size() : 1))
      input = as_unsigned(input);
    return as_signed(again());
  }

  /// A table is expanded only in the rows that are taken.
  static std::optional<Value> take_first(const Node& node, const Values& inputs) {
    const std::optional<Made> table = made_by(inputs[0]);
    if (!table || !table->op->expands || axis_attribute(node.attributes, inputs[0].rank()) != 0)
      return std::nullopt;
    if (table->op->name == "widen")
      return cast(internal::emit("take", {table->inputs[0], inputs[1]}, node.attributes),
                  DType::F32);
    const Scaling scaling = Scaling::of(table->inputs, table->attributes);
    if (scaling.block > 0 && scaling.axis == 0) return std::nullopt;
    return take_dequantized(table->inputs[0], scaling, inputs[1], node.attributes);
  }

  /// The weight with its columns first, after `convert`. One that is stored waits to be packed.
  Value arranged(const SmallWeight& weight, const std::function<Value(Value)>& convert) {
    const auto arrange = [&](Value values) {
      values = convert(values);
      return weight.is_transposed ? swap_axes(values, 0, 1) : values;
    };
    if (!is_stored(weight.values)) return arrange(weight.values);
    return cache_.defer_once(weight.values.builder(), [&](FunctionBuilder& body) {
      return arrange(copy_stored(weight.values, body));
    });
  }

  std::optional<Value> lower_product(const Node& node, const Values& inputs) {
    const std::optional<SmallWeight> weight = SmallWeight::find(node, inputs[1]);
    if (!weight) return std::nullopt;
    const bool is_product = node.op->name == "matmul";
    const Attributes attributes = is_product ? Attributes{{"transpose_right", 1}} : node.attributes;
    const Value bias =
        inputs.size() > 2 ? inputs[2] : floats(inputs[0].builder(), {weight->columns()}, 0);
    if (weight->has_scale_by_column() && weight->depth() <= kMostDepth) {
      const std::optional<Bytes> bytes = bytes_behind(inputs[0]);
      if (bytes ||
          (weight->scaling->rounds_input && (!is_product || stored_bits(weight->values) == 8)))
        return integer_product(is_product, inputs[0], bytes, *weight, bias, attributes);
    }
    if (!is_product || !is_stored(inputs[1])) return std::nullopt;
    return compact_product(inputs[0], *weight, bias, attributes);
  }

  Value integer_product(bool is_product, Value x, const std::optional<Bytes>& bytes,
                        const SmallWeight& weight, Value bias, Attributes attributes) {
    FunctionBuilder& builder = x.builder();
    const auto by_column = [&](Value numbers, double shift) {
      if (is_stored(numbers)) numbers = builder.constant(compute_stored(numbers));
      return folded(numbers + floats(builder, {weight.columns()}, shift));
    };
    const bool is_signed = weight.values.dtype() == DType::I8;
    const Value zeros = by_column(weight.scaling->zero, is_signed ? 0 : -128);
    attributes.set("has_zeros", int64_t{!is_all(zeros, 0)});
    attributes.set("is_narrow", int64_t{is_narrow(weight.values)});
    return internal::emit(
        is_product ? "integer_product" : "integer_convolution",
        {bytes ? bytes->values : x,
         arranged(weight, [&](Value values) { return is_signed ? values : flip_sign(values); }),
         bias, by_column(weight.scaling->scale, 0), zeros,
         bytes ? bytes->scaling.scale : floats(builder, {}, 1),
         cast(bytes ? bytes->scaling.zero : floats(builder, {}, 0), DType::I32)},
        attributes);
  }

  /// Whether two products with any bytes fit into 16 bits, once the weight is signed.
  static bool is_narrow(Value weight) {
    const Tensor* stored = constant_of(weight);
    if (stored == nullptr || !Layout::of(*stored).is_dense()) return false;
    const int shift = weight.dtype() == DType::I8 ? 64 : -64;
    return std::ranges::all_of(
        std::span(static_cast<const uint8_t*>(stored->data()), stored->num_elements()),
        [&](uint8_t byte) { return static_cast<uint8_t>(byte + shift) <= 128; });
  }

  std::optional<Value> compact_product(Value x, const SmallWeight& weight, Value bias,
                                       Attributes attributes) {
    FunctionBuilder& builder = x.builder();
    const int64_t depth = weight.depth();
    const int64_t whole_depth = (depth + 15) / 16 * 16;
    attributes.set("block", whole_depth);
    if (!weight.scaling) {
      const Value none = floats(builder, {}, 0);
      return internal::emit("compact_product",
                            {x, arranged(weight, std::identity()), bias, none, none}, attributes);
    }
    const Scaling& scaling = *weight.scaling;
    const int64_t block =
        scaling.block == 0 || scaling.block >= depth ? whole_depth : scaling.block;
    if ((!weight.has_scale_by_column() && !weight.has_blocks_along_depth()) || block % 16 != 0)
      return std::nullopt;
    const int64_t bits = stored_bits(weight.values) <= 4 ? 4 : 8;
    const int shift = weight.values.dtype() == DType::I8 ? 1 << (bits - 1) : 0;
    const auto by_block = [&](Value numbers) {
      Tensor all =
          Tensor::uninitialized(DType::F32, {weight.columns(), (depth + block - 1) / block});
      const Tensor given = compute_stored(numbers);
      all.copy_from(given.rank() < 2       ? given.reshape({given.num_elements(), 1})
                    : weight.is_transposed ? given.transpose({1, 0})
                                           : given);
      return all;
    };
    const Tensor scales = by_block(scaling.scale);
    Tensor zeros = by_block(scaling.zero);
    for (float& zero : zeros.mutable_values<float>()) zero += static_cast<float>(shift);
    if (const auto all = zeros.values<float>(); std::ranges::count(all, all[0]) == std::ssize(all))
      zeros = Tensor::scalar(all[0]);
    attributes.set("bits", bits);
    attributes.set("block", block);
    attributes.set("rounds_input", int64_t{scaling.rounds_input && depth % block == 0});
    attributes.set("has_half_scales",
                   int64_t{identical(scales.cast(DType::F16).cast(DType::F32), scales)});
    attributes.set("has_whole_zeros",
                   int64_t{identical(zeros.cast(DType::U8).cast(DType::F32), zeros)});
    const auto to_unsigned = [&](Value values) {
      return shift == 0 ? values : internal::emit("bit_cast", {values}, {{"to", "u8"}}) + shift;
    };
    return internal::emit(
        "compact_product",
        {x, arranged(weight, to_unsigned), bias, builder.constant(scales), builder.constant(zeros)},
        attributes);
  }

  std::optional<Made> lowered_product(Value value) const {
    std::optional<Made> made = reads_.only(value);
    return made &&
                   (made->op->name.starts_with("integer_") ||
                    made->op->name == "compact_product") &&
                   value.dtype() == DType::F32
               ? made
               : std::nullopt;
  }

  /// Takes a bias, a batch norm or the scales of the dynamic form into the product before it.
  std::optional<Value> absorb(std::string_view op, const Values& inputs) {
    for (size_t side = 0; side < 2; ++side) {
      std::optional<Made> product = lowered_product(inputs[side]);
      if (!product) continue;
      const int64_t axis = product->op->name == "integer_convolution" ? 1 : -1;
      const auto as_vector = [&](Value operand) -> std::optional<Value> {
        const bool is_one = operand.type().is_concrete() && shape_of(operand).num_elements() == 1 &&
                            operand.rank() <= inputs[side].rank();
        if (!is_one && !runs_along(operand, inputs[side], axis)) return std::nullopt;
        return folded(is_one ? reshape(operand, {}) : reshape(operand, {-1}));
      };
      Values& own = product->inputs;
      if (op == "add") {
        const std::optional<Value> shift = as_vector(inputs[1 - side]);
        if (!shift) continue;
        own[kBias] = folded(own[kBias] + *shift);
        return product->on(own[0]);
      }
      const auto take_factor = [&](Value operand) {
        const std::optional<Value> factor = as_vector(operand);
        if (factor && constant_of(*factor) != nullptr) {
          for (const size_t i : {kBias, kScales}) own[i] = folded(own[i] * *factor);
          return true;
        }
        if (!factor || factor->rank() > 0 || !is_all(own[kBias], 0)) return false;
        own[kInputScale] =
            number_of(own[kInputScale]) == 1.0 ? *factor : own[kInputScale] * *factor;
        return true;
      };
      const std::optional<Made> factors = made_by(inputs[1 - side], "multiply");
      if (own.size() > kInputScale &&
          std::ranges::all_of(factors ? factors->inputs : Values{inputs[1 - side]}, take_factor))
        return product->on(own[0]);
    }
    return std::nullopt;
  }

  static std::optional<Value> make_exact(Value real) {
    std::optional<Made> product = made_by(real);
    if (!product || !product->op->name.starts_with("integer_")) return std::nullopt;
    const Values& own = product->inputs;
    if (own[kInput].dtype() != DType::U8 || !is_all(own[kBias], 0) || !is_all(own[kScales], 1) ||
        !is_all(own[kInputScale], 1))
      return std::nullopt;
    product->attributes.set("is_exact", 1);
    return product->on(own[0]);
  }

  std::vector<int> counts_;
  ConstantCache& cache_;
  Reads reads_;
  /// For signed bytes, the unsigned ones that they were made from.
  std::unordered_map<ValueId, Value> unsigned_;
};

}  // namespace

Function lower_quantization(Function function, const CompileOptions& options,
                            ConstantCache& cache) {
  if (!options.recognize || !has_quantization(function)) return function;
  QuantizationLowering lowering(function, cache);
  return simplify(rewrite(function, std::bind_front(&QuantizationLowering::emit, &lowering)),
                  options);
}

Function expand_weights(Function function, const CompileOptions& options, ConstantCache& cache) {
  if (!options.fold_constants || !has_quantization(function)) return function;
  std::vector<int> other_reads = count_reads(function);
  for (const Node& node : function.nodes) {
    if (node.op->name == "convolution") other_reads[node.inputs[1]] -= 1;
  }
  const auto expand = [&](FunctionBuilder& builder, const Node& node, const Values& inputs) {
    Values results = builder.emit(*node.op, inputs, node.attributes);
    if (!node.op->expands || results[0].dtype() != DType::F32 || !is_stored(results[0]))
      return results;
    if (other_reads[node.results[0]] > 0)
      return Values{builder.constant(compute_stored(results[0]))};
    return Values{cache.defer_once(
        builder, [&](FunctionBuilder& body) { return copy_stored(results[0], body); })};
  };
  return simplify(rewrite(function, expand), options);
}

}  // namespace weft::internal
