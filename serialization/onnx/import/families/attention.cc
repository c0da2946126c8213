// Scaled dot-product attention, and rotary positions.
#include <limits>

#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/heads.h"

namespace weft::internal {
namespace {

constexpr double kBarred = -std::numeric_limits<double>::infinity();

/// [batch, time, heads * features] -> [batch, heads, time, features], unless it is that already.
Value by_head(Call& call, size_t input, std::string_view attribute) {
  const Value x = call.input(input);
  require_rank(x.type(), 3, 4);
  const auto heads = call.get_or<int64_t>(attribute, 0);
  if (x.rank() == 4) return x;
  if (heads < 1) throw InvalidArgument("inputs of three axes need ", attribute);
  return split_heads(x, heads);
}

/// What the masks add to `scores`, if there are any.
std::optional<Value> mask_bias(Call& call, Value scores) {
  std::optional<Value> bias;
  const auto allow = [&](Value condition) {
    bias = where(condition, bias ? *bias : scalar_like(scores, 0), kBarred);
  };
  if (call.has_input(3)) {
    const Value mask = call.input(3);
    bias = mask.dtype() == DType::Bool ? where(mask, scalar_like(scores, 0), kBarred)
                                       : cast(mask, scores.dtype());
    // A mask that is too short bars the remaining keys. One of size 1 broadcasts.
    const Value length = size_of(mask, -1);
    const Value missing = where(equal(length, 1), 0, size_of(scores, 3) - length);
    bias = emit("prefer", {pad_axis(*bias, -1, 0, missing, kBarred), equal(missing, 0), *bias});
  }
  const Value keys = positions_along(scores, 3);
  if (call.flag("is_causal")) {
    if (call.has_input(6))
      throw Unsupported("ONNX's releases disagree on is_causal together with nonpad_kv_seqlen");
    allow(keys <= positions_along(scores, 2) +
                      (call.has_input(4) ? size_of(call.input(4), 2) : call.constant(0)));
  }
  if (call.has_input(6)) allow(keys < along_axis(call.input(6), scores, 0));
  return bias;
}

Outputs attention(Call& call) {
  call.ignore("softmax_precision");  // It is f32 or wider here.
  const Value query = by_head(call, 0, "q_num_heads");
  const auto with_past = [&](size_t input, size_t past) {
    const Value present = by_head(call, input, "kv_num_heads");
    return call.has_input(past) ? concatenate({call.input(past), present}, 2) : present;
  };
  const Value key = with_past(1, 4);
  const Value value = with_past(2, 5);
  const Value scale = call.has("scale") ? scalar_like(query, call.real("scale"))
                                        : 1 / sqrt(cast(size_of(query, 3), query.dtype()));
  const Value scores = matmul(query, swap_axes(repeat_heads(key, query), 2, 3)) * scale;
  const double cap = call.real("softcap");
  const Value capped = cap > 0 ? tanh(scores / cap) * cap : scores;
  std::optional<Value> bias = mask_bias(call, scores);
  // A query that may see no key gives zeros, as in ONNX Runtime and PyTorch, and not NaN.
  std::optional<Value> sees_any;
  if (call.has_input(3) || call.has_input(6)) {
    sees_any = not_equal(largest_along(*bias, bias->rank() - 1), kBarred);
    bias = where(*sees_any, *bias, 0);
  }
  const auto unless_blind = [&](Value x) { return sees_any ? where(*sees_any, x, 0) : x; };
  const Value weights = softmax_of_floats(bias ? capped + *bias : capped, 3);

  const int64_t shown = call.integer("qk_matmul_output_mode");
  if (shown < 0 || shown > 3 || (call.wants(3) && shown % 3 != 0 && (bias || cap > 0))) {
    throw Unsupported("qk_matmul_output_mode is ", shown,
                      ", and ONNX's releases agree only on 0 and 3");
  }
  Value result = unless_blind(matmul(weights, repeat_heads(cast(value, weights.dtype()), query)));
  if (call.input(0).rank() == 3) result = join_heads(result);
  return Values{result, key, value, shown == 3 ? unless_blind(weights) : scores};
}

}  // namespace

Operators attention_operators() {
  return {{"Attention", attention}, {"RotaryEmbedding", by_definition}};
}

}  // namespace weft::internal
