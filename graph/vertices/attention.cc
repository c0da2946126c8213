#include "weft/graph/vertices/attention.h"

#include <cmath>

#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/layers.h"
#include "weft/graph/vertices/normalization.h"

namespace weft {

using namespace internal;

namespace {

/// [batch, time, features] as [batch, heads, time, features of a head].
Value by_head(Value x, int64_t heads) {
  const int64_t features = x.fixed_size(2);
  if (features % heads != 0)
    throw InvalidArgument(heads, " heads do not divide ", features, " features");
  return swap_axes(reshape(x, {size_of(x, 0), size_of(x, 1), heads, features / heads}), 1, 2);
}

/// The keys and values of all pieces so far.
struct Memory {
  Memory(VertexContext& context, Value new_keys, Value new_values, std::optional<Value> mask)
      : keys(context.extended("keys", new_keys, 2)),
        values(context.extended("values", new_values, 2)),
        earlier(keys.id() == new_keys.id()
                    ? std::nullopt
                    : std::optional(size_of(keys, 2) - size_of(new_keys, 2))) {
    if (mask) present = context.extended("present", unsqueeze(unsqueeze(*mask, 1), 1), 3);
  }

  Value keys;
  Value values;
  /// The number of those from earlier pieces, if there are such.
  std::optional<Value> earlier;
  /// A bool [batch, 1, 1, keys].
  std::optional<Value> present;
};

void restrict_to(std::optional<Value>& allowed, const std::optional<Value>& further) {
  if (further) allowed = allowed ? *allowed & *further : *further;
}

/// `mask` hides keys, and so do the masks that travel with keys and values.
Value attend(VertexContext& context, const Attention& settings, Value queries, Value keys,
             Value values, std::optional<Value> mask) {
  if (!settings.causal) context.require_whole_sequence();
  require_count("heads", settings.heads);
  require_count("window", settings.window.value_or(1));
  if (settings.window && !settings.causal) throw InvalidArgument("a window needs `causal`");
  Value q = by_head(queries, settings.heads);
  const int64_t depth = q.fixed_size(3);
  const int64_t key_heads = depth == 0 ? 0 : keys.fixed_size(2) / depth;
  if (key_heads == 0 || settings.heads % key_heads != 0)
    throw InvalidArgument("the keys' ", keys.fixed_size(2), " features do not serve ",
                          settings.heads, " heads of ", depth);
  for (const Value sequence : {keys, values}) restrict_to(mask, sequence.mask());
  const Memory memory(context, by_head(keys, key_heads), by_head(values, key_heads), mask);

  // Heads that share their keys get an axis of their own, along which those are broadcast.
  const int64_t group = settings.heads / key_heads;
  const auto spread = [&](Value x) { return group > 1 && x.rank() == 4 ? unsqueeze(x, 2) : x; };
  if (group > 1) q = reshape(q, {size_of(q, 0), key_heads, group, size_of(q, 2), depth});
  Value scores = matmul(q, swap_axes(spread(memory.keys), -1, -2)) *
                 settings.scale.value_or(1 / std::sqrt(depth));

  std::optional<Value> visible = memory.present;
  const bool is_guarded = keys.mask() || values.mask();
  const bool is_plainly_causal = settings.causal && !is_guarded && !settings.window &&
                                 queries.type()[1] == keys.type()[1] && keys.type()[1] != Size();
  if (settings.causal && !is_plainly_causal) {
    const Value steps = iota(size_of(queries, 1));
    const Value distance = unsqueeze(memory.earlier ? steps + *memory.earlier : steps, 1) -
                           iota(size_of(memory.keys, 2));
    restrict_to(visible,
                settings.window ? (distance >= 0) & (distance < *settings.window) : distance >= 0);
  }
  if (visible) scores += where(spread(*visible), 0, kForbidden);
  if (is_plainly_causal) scores = emit("hide_future", {scores});
  Value mixed =
      matmul(Dropout{settings.dropout}.build(context, softmax(scores)), spread(memory.values));
  // A query that sees no key would otherwise average the padding.
  if (is_guarded) mixed *= max(cast(spread(*visible), DType::F32), {-1}, true);
  mixed = group > 1 ? transpose(mixed, {0, 3, 1, 2, 4}) : swap_axes(mixed, 1, 2);
  return reshape(mixed, {size_of(queries, 0), size_of(queries, 1), group * values.fixed_size(2)})
      .with_mask(queries.mask());
}

}  // namespace

Value Attention::build(VertexContext& context, std::span<const Value> inputs) const {
  if (inputs.size() != 3 && inputs.size() != 4)
    throw InvalidArgument("it takes 3 or 4 inputs, but has ", inputs.size());
  for (const Value input : inputs.first(3)) require_sequence(input);
  std::optional<Value> mask;
  if (inputs.size() == 4)
    mask = cast(expect_sizes(inputs[3], {size_of(inputs[1], 0), size_of(inputs[1], 1)}, "the mask"),
                DType::Bool);
  return attend(context, *this, inputs[0], inputs[1], inputs[2], mask);
}

Value Rotary::build(VertexContext&, Value x, Value positions) const {
  require_sequence(x);
  require_count("head_size", head_size);
  require_positive("base", base);
  if (head_size % 2 != 0 || head_size > x.fixed_size(2) ||
      (!frequencies.empty() && 2 * std::ssize(frequencies) != head_size))
    throw InvalidArgument("heads of ", head_size, " among ", x.fixed_size(2),
                          " features cannot be turned in pairs");
  std::vector<float> rates(frequencies.begin(), frequencies.end());
  for (int64_t i = 2 * std::ssize(rates); i < head_size; i += 2)
    rates.push_back(static_cast<float>(
        std::pow(base, -static_cast<double>(i) / static_cast<double>(head_size))));
  // In f32, as the models were trained.
  const Value angles =
      unsqueeze(cast(expect_sizes(positions, {size_of(x, 0), size_of(x, 1)}, "the positions"),
                     DType::F32),
                2) *
      constant(x, Tensor::of({head_size / 2}, rates));
  return emit("rotate", {x, concatenate({cos(angles), sin(angles)}, 2)}, {{"inverse", 0}});
}

Value MultiHeadAttention::build(VertexContext& context, Value queries, Value keys,
                                Value values) const {
  for (const Value input : {queries, keys, values}) require_sequence(input);
  const Dense projection{
      .units = queries.fixed_size(2), .bias = bias, .initializer = Initializer::xavier_uniform()};
  const Value q = context.nest("query", projection, queries);
  const Value k = context.nest("key", projection, keys);
  const Value v = context.nest("value", projection, values);
  return context
      .nest("output", projection, attend(context, {heads, causal, dropout}, q, k, v, std::nullopt))
      .with_mask(queries.mask());
}

Value TransformerBlock::build(VertexContext& context, Value x) const {
  require_sequence(x);
  const int64_t features = x.fixed_size(2);
  require_count("hidden", hidden.value_or(1));
  const auto drop = [&](Value y) { return Dropout{dropout}.build(context, y); };
  const auto residual = [&](std::string_view norm, Value y, const auto& part) {
    const auto normalize = [&](Value z) { return context.nest(norm, LayerNorm{epsilon}, z); };
    return norm_first ? y + drop(part(normalize(y))) : normalize(y + drop(part(y)));
  };
  const Value attended = residual("norm1", x, [&](Value y) {
    return context.nest("attention", MultiHeadAttention{heads, causal, dropout},
                        y.with_mask(x.mask()));
  });
  return residual("norm2", attended, [&](Value y) {
    const Value wide = context.nest("linear1", Dense{hidden.value_or(4 * features), activation}, y);
    return context.nest("linear2", Dense{features}, drop(wide));
  });
}

}  // namespace weft
