#include "weft/graph/vertices/attention.h"

#include <cmath>

#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/layers.h"
#include "weft/graph/vertices/normalization.h"

namespace weft {

using namespace internal;

namespace {

/// Which keys each query may see, as a bool that broadcasts to [batch, heads, queries, keys].
/// `all_keys` also holds those of earlier pieces.
std::optional<Value> visible_keys(VertexContext& context, bool causal, Value queries, Value keys,
                                  Value values, std::optional<Value> all_keys) {
  std::optional<Value> visible;
  const auto restrict_to = [&](Value allowed) { visible = visible ? *visible & allowed : allowed; };
  for (const Value sequence : {keys, values}) {
    if (sequence.mask()) restrict_to(unsqueeze(unsqueeze(*sequence.mask(), 1), 1));
  }
  if (visible) visible = context.extended("present", *visible, 3);
  if (!causal) return visible;
  const Value count = all_keys ? size_of(*all_keys, 2) : size_of(keys, 1);
  Value positions = iota(size_of(queries, 1));
  if (all_keys) positions += count - size_of(keys, 1);
  restrict_to(iota(count) <= unsqueeze(positions, 1));
  return visible;
}

}  // namespace

Value MultiHeadAttention::build(VertexContext& context, Value queries, Value keys,
                                Value values) const {
  for (const Value input : {queries, keys, values}) require_sequence(input);
  if (!causal) context.require_whole_sequence();
  const int64_t features = queries.fixed_size(2);
  require_count("heads", heads);
  if (features % heads != 0)
    throw InvalidArgument(heads, " heads do not divide ", features, " features");

  const Dense projection{
      .units = features, .bias = bias, .initializer = Initializer::xavier_uniform()};
  const auto by_head = [&](Value x) {
    return swap_axes(reshape(x, {size_of(x, 0), size_of(x, 1), heads, features / heads}), 1, 2);
  };
  const Value q =
      by_head(context.nest("query", projection, queries) * (1 / std::sqrt(features / heads)));
  const Value new_keys = by_head(context.nest("key", projection, keys));
  const Value k = context.extended("keys", new_keys, 2);
  const Value v = context.extended("values", by_head(context.nest("value", projection, values)), 2);

  Value scores = matmul(q, swap_axes(k, 2, 3));
  const std::optional<Value> visible =
      visible_keys(context, causal, queries, keys, values,
                   k.id() != new_keys.id() ? std::optional(k) : std::nullopt);
  if (visible) scores = scores + where(*visible, 0, kForbidden);
  Value mixed = matmul(Dropout{dropout}.build(context, softmax(scores)), v);
  // A query that sees no key would otherwise average the padding.
  if (keys.mask() || values.mask()) mixed = mixed * max(cast(*visible, DType::F32), {-1}, true);
  const Value joined = reshape(swap_axes(mixed, 1, 2), sizes_of(queries));
  return context.nest("output", projection, joined).with_mask(queries.mask());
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
