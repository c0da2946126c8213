// ONNX Runtime's attention operators, in the domain com.microsoft.
#include <limits>

#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/heads.h"

namespace weft::internal {
namespace {

constexpr double kHidden = std::numeric_limits<float>::lowest();

int64_t head_count(Call& call, std::string_view name) {
  const int64_t heads = call.integer(name);
  if (heads < 1 || heads > 1 << 16) throw InvalidArgument(name, " cannot be ", heads);
  return heads;
}

void refuse_inputs_from(const Call& call, size_t first) {
  for (size_t i = first; i < call.num_inputs(); ++i) {
    if (call.has_input(i)) throw Unsupported("its input ", i, " is not supported");
  }
}

void require_setting(Call& call, std::string_view name, int64_t usual) {
  if (call.get_or(name, usual) != usual)
    throw Unsupported("the attribute '", name, "' must be ", usual);
}

/// Queries, keys and values by head, and what is added to their scores.
struct Attending {
  void add(Value term) { bias = bias ? *bias + term : term; }
  void add_past(Value past_keys, Value past_values) {
    keys = concatenate({past_keys, keys}, 2);
    values = concatenate({past_values, values}, 2);
  }
  Value key_positions() const { return iota(size_of(keys, 2)); }

  /// [batch, time, heads * features]
  Value result(Call& call) const {
    const double scale = call.get_or("scale", 0.0);
    Value scores = matmul(queries, swap_axes(repeat_heads(keys, queries), 2, 3)) *
                   (scale != 0 ? scalar_like(queries, scale)
                               : 1 / sqrt(cast(size_of(queries, 3), queries.dtype())));
    if (const double cap = call.get_or("softcap", 0.0); cap > 0) scores = tanh(scores / cap) * cap;
    return join_heads(matmul(softmax_of_floats(bias ? scores + *bias : scores, 3),
                             repeat_heads(values, queries)));
  }

  Value queries;
  Value keys;
  Value values;
  std::optional<Value> bias;
};

/// A mask of one axis holds each row's end, and then perhaps each row's start.
Value padding_bias(const Attending& attending, Value mask, double fill) {
  require_rank(mask.type(), 1, 3);
  const Value batch = size_of(attending.queries, 0);
  Value shown = mask > 0;
  if (mask.rank() == 1) {
    const Value bounds = reshape(
        pad_axis(cast(mask, DType::I64), 0, 0, 2 * batch - size_of(mask, 0)), {2, batch, 1});
    const Value keys = attending.key_positions();
    shown = squeeze((keys < slice(bounds, 0, 0, 1)) & (keys >= slice(bounds, 0, 1)), 0);
  }
  while (shown.rank() < 4) shown = unsqueeze(shown, 1);
  return where(shown, scalar_like(attending.queries, 0), fill);
}

void add_masks(Call& call, Attending& attending, size_t mask, size_t bias, Value new_keys) {
  const double fill = call.get_or("mask_filter_value", -10000.0);
  if (call.has_input(mask)) attending.add(padding_bias(attending, call.input(mask), fill));
  if (call.flag("unidirectional")) {
    const Value positions =
        iota(size_of(attending.queries, 2)) + (size_of(attending.keys, 2) - size_of(new_keys, 2));
    attending.bias = where(attending.key_positions() <= unsqueeze(positions, 1),
                           attending.bias.value_or(scalar_like(new_keys, 0)), kHidden);
  }
  if (call.has_input(bias)) attending.add(call.input(bias));
}

/// Inputs: x, the weight and the bias of all three projections, mask, past, bias of the scores.
Outputs projected_attention(Call& call) {
  refuse_inputs_from(call, 6);
  require_setting(call, "do_rotary", 0);
  require_setting(call, "past_present_share_buffer", 0);
  call.ignore("rotary_embedding_dim");
  const int64_t heads = head_count(call, "num_heads");
  const Value weight = call.input(1);
  const Value all = call.has_input(2) ? matmul(call.input(0), weight) + call.input(2)
                                      : matmul(call.input(0), weight);
  const auto widths = call.get_or("qkv_hidden_sizes", std::vector(3, weight.fixed_size(-1) / 3));
  if (widths.size() != 3) throw InvalidArgument("qkv_hidden_sizes must hold 3 numbers");
  Values parts;
  for (Value end = call.constant(0); const int64_t width : widths) {
    const Value begin = std::exchange(end, end + width);
    parts.push_back(split_heads(slice(all, -1, begin, end), heads));
  }
  Attending attending{parts[0], parts[1], parts[2]};
  if (call.has_input(4)) {
    const Values past = split(call.input(4), 0, 2);
    attending.add_past(squeeze(past[0], 0), squeeze(past[1], 0));
  }
  add_masks(call, attending, 3, 5, parts[1]);
  Values outputs = {attending.result(call)};
  if (call.wants(1))
    outputs.push_back(
        concatenate({unsqueeze(attending.keys, 0), unsqueeze(attending.values, 0)}, 0));
  return outputs;
}

/// Inputs: query, key, value, their biases in one, mask, bias of the scores, past keys and values.
Outputs multi_head_attention(Call& call) {
  refuse_inputs_from(call, 8);
  const int64_t heads = head_count(call, "num_heads");
  Values parts;
  while (parts.size() < 3) {
    const Value given = call.input(parts.size());
    require_rank(given.type(), 3, 5);
    if (given.rank() < 5) {
      parts.push_back(given.rank() == 3 ? split_heads(given, heads) : given);
      continue;
    }
    // [batch, time, heads, this and the remaining parts, features]
    for (const Value part : split(given, 3, 3 - std::ssize(parts)))
      parts.push_back(swap_axes(squeeze(part, 3), 1, 2));
  }
  if (call.has_input(3)) {
    // Keys and values that come by head have had their bias.
    const bool are_ready = call.has_input(1) && call.input(1).rank() == 4;
    Value end = call.constant(0);
    for (Value& part : std::span(parts).first(are_ready ? 1 : 3)) {
      const Value begin = std::exchange(end, end + size_of(part, 3) * heads);
      part += reshape(slice(call.input(3), 0, begin, end), {heads, 1, size_of(part, 3)});
    }
  }
  Attending attending{parts[0], parts[1], parts[2]};
  if (call.has_input(6)) attending.add_past(call.input(6), call.input(7));
  add_masks(call, attending, 4, 5, parts[1]);
  return Values{attending.result(call), attending.keys, attending.values};
}

/// Turns the first features of each head by the angles of `positions`, [batch or 1, time].
Value rotate(Value x, Value positions, Value cosines, Value sines, bool is_interleaved) {
  const Value cosine = unsqueeze(take(cosines, positions, 0), 1);
  const Value sine = unsqueeze(take(sines, positions, 0), 1);
  const Value half = size_of(cosine, 3);
  const Value first = is_interleaved ? slice(x, 3, 0, 2 * half, 2) : slice(x, 3, 0, half);
  const Value second = is_interleaved ? slice(x, 3, 1, 2 * half, 2) : slice(x, 3, half, 2 * half);
  const Values turned = {first * cosine - second * sine, second * cosine + first * sine};
  const Value joined =
      is_interleaved ? reshape(concatenate({unsqueeze(turned[0], 4), unsqueeze(turned[1], 4)}, 4),
                               sizes_of(x, 0, 3) + SizeList{2 * half})
                     : concatenate(turned, 3);
  return emit("prefer", {concatenate({joined, slice(x, 3, 2 * half)}, 3),
                         equal(2 * half, size_of(x, 3)), joined});
}

/// Inputs: x, the positions or the first of them, the cosines, the sines.
Outputs rotary_embedding(Call& call) {
  require_setting(call, "is_packed_batching", 0);
  if (call.get_or("scale", 1.0) != 1) throw Unsupported("a scale is not supported");
  const Value x = call.input(0);
  require_rank(x.type(), 3, 4);
  const auto turned = call.get_or<int64_t>("rotary_embedding_dim", 0);
  const auto heads = call.get_or<int64_t>("num_heads", 0);
  const auto table = [&](size_t input) {
    return turned > 0 ? slice(call.input(input), 1, 0, turned / 2) : call.input(input);
  };
  const Value by_head =
      x.rank() == 4 ? x
                    : split_heads(x, heads > 0 ? call.constant(heads)
                                               : size_of(x, 2) / (2 * size_of(table(2), 1)));
  const Value given = cast(call.input(1), DType::I64);
  const Value positions =
      given.rank() == 2 ? given : unsqueeze(iota(size_of(by_head, 2)) + scalar(given), 0);
  const Value result = rotate(by_head, positions, table(2), table(3), call.flag("interleaved"));
  return x.rank() == 4 ? result : join_heads(result);
}

/// Inputs: query, key, value, past keys and values, each row's last position, the total length, the
/// cosines, the sines, the positions, the bias of the scores. The query may hold all three.
Outputs grouped_attention(Call& call) {
  refuse_inputs_from(call, 11);
  if (call.get_or<int64_t>("smooth_softmax", 0) == 1)
    throw Unsupported("smooth_softmax is not supported");
  require_setting(call, "qk_output", 0);
  const int64_t heads = head_count(call, "num_heads");
  const int64_t shared = head_count(call, "kv_num_heads");
  const auto part = [&](size_t input, int64_t first, int64_t count) {
    if (call.has_input(1)) return split_heads(call.input(input), count);
    return slice(split_heads(call.input(0), heads + 2 * shared), 1, first, first + count);
  };
  Attending attending{part(0, 0, heads), part(1, heads, shared), part(2, heads + shared, shared)};
  const Value steps = size_of(attending.queries, 2);
  const Value past = call.has_input(3) ? size_of(call.input(3), 2) : call.constant(0);
  const Value lengths =
      reshape(cast(call.input(5), DType::I64), {size_of(attending.queries, 0), 1, 1, 1}) + 1;
  const Value positions =
      check(iota(steps) + past,
            equal(past, 0) | (min(cast(equal(lengths, past + steps), DType::I64)) > 0),
            "its past must hold each row's tokens so far, with no padding and no spare room");
  const bool is_interleaved = call.flag("rotary_interleaved");
  if (call.flag("do_rotary")) {
    const Value places = call.has_input(9) ? call.input(9) : unsqueeze(positions, 0);
    for (Value* x : {&attending.queries, &attending.keys})
      *x = rotate(*x, places, call.input(7), call.input(8), is_interleaved);
  }
  if (call.has_input(3)) attending.add_past(call.input(3), call.input(4));

  const Value keys = iota(past + steps);
  const Value distance = unsqueeze(positions, 1) - keys;
  Value shown = (distance >= 0) & (keys < lengths);
  if (const auto window = call.get_or<int64_t>("local_window_size", -1); window > 0)
    shown = shown & (distance < window);
  attending.bias =
      where(shown, call.optional_input(10).value_or(scalar_like(attending.queries, 0)), kHidden);
  return Values{attending.result(call), attending.keys, attending.values};
}

}  // namespace

Operators fused_attention_operators() {
  return {
      {"com.microsoft.Attention", like_input(0, projected_attention)},
      {"com.microsoft.GroupQueryAttention", like_input(0, grouped_attention)},
      {"com.microsoft.MultiHeadAttention", like_input(0, multi_head_attention)},
      {"com.microsoft.RotaryEmbedding", like_input(0, rotary_embedding)},
  };
}

}  // namespace weft::internal
