// softmax(scale q k^T + bias) v, for q [..., queries, depth], k [..., keys, depth] and
// v [..., keys, width]. The leading axes of all inputs broadcast, and the bias, which is optional,
// broadcasts to [..., queries, keys]. With "zero_if_barred", a query whose scores are all minus
// infinity gives zeros instead of NaN. With "replaces_up_to", a bias of at most that takes the
// place of its score, whatever the score is. With "causal", the scores pass through hide_future,
// which makes minus infinity of those whose key comes after their query. The last query goes with
// the last key.
#include <algorithm>
#include <limits>

#include "weft/ops/activation.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"
#include "weft/ops/select.h"

namespace weft::internal {
namespace {

Types infer_attention(const Types& inputs, const Attributes& attributes) {
  require_f32(inputs);
  attributes.real("scale");
  attributes.integer("zero_if_barred");
  const TensorType& q = inputs[0];
  const TensorType& k = inputs[1];
  const TensorType& v = inputs[2];
  for (const TensorType* operand : {&q, &k, &v}) require_rank(*operand, 2);
  if (!unify(q[-1], k[-1]) || !unify(k[-2], v[-2])) {
    throw InvalidArgument("the queries ", q, ", keys ", k, " and values ", v, " do not agree");
  }
  if (inputs.size() > 3) {
    const Sizes scores = {q[-2], k[-2]};
    const Sizes biased = broadcast_sizes(scores, inputs[3].sizes);
    if (!may_equal(scores, {biased.end() - 2, biased.end()}))
      throw InvalidArgument("the bias ", inputs[3], " is larger than the scores");
  }
  Sizes sizes;
  for (const TensorType& input : inputs) {
    if (input.rank() > 2)
      sizes = broadcast_sizes(sizes, {input.sizes.begin(), input.sizes.end() - 2});
  }
  sizes.insert(sizes.end(), {q[-2], v[-1]});
  return {{DType::F32, sizes}};
}

Values decompose_hiding(const Values& inputs, const Attributes&) {
  const Value keys = size_of(inputs[0], -1);
  const Value queries = size_of(inputs[0], -2);
  const Value is_visible = iota(keys) <= unsqueeze(iota(queries) + (keys - queries), 1);
  return {where(is_visible, inputs[0], -std::numeric_limits<double>::infinity())};
}

/// What each query gives to each key.
Value weights_of(const Values& inputs, const Attributes& attributes) {
  const double scale = attributes.real("scale");
  const Value q = scale == 1 ? inputs[0] : inputs[0] * scale;
  Value scores = matmul(q, swap_axes(inputs[1], -1, -2));
  if (inputs.size() > 3) {
    const Value bias = inputs[3];
    scores += bias;
    if (attributes.contains("replaces_up_to"))
      scores = where(bias <= attributes.real("replaces_up_to"), bias, scores);
  }
  if (is_set(attributes, "causal")) scores = decompose_hiding({scores}, {})[0];
  if (!is_set(attributes, "zero_if_barred") || scores.fixed_size(-1) == 0) return softmax(scores);
  const Value barred = equal(max(scores, {-1}, true), -std::numeric_limits<double>::infinity());
  return where(barred, 0, softmax(scores));
}

/// The gradient of the scaled scores, and so of the bias.
Value score_gradient(Value weights, Value v, Value g) {
  const Value of_weights = matmul(g, swap_axes(v, -1, -2));
  return weights * (of_weights - sum(of_weights * weights, {-1}, true));
}

Gradients attention_gradient(const Backward& node) {
  Values inputs = node.inputs;
  inputs.push_back(node.gradient());
  const Values found = emit_all("attention_backward", inputs, node.attributes);
  Gradients gradients(found.begin(), found.end());
  if (node.inputs.size() > 3)
    gradients.emplace_back(
        score_gradient(weights_of(node.inputs, node.attributes), inputs[2], inputs.back()));
  return gradients;
}

Types infer_attention_backward(const Types& inputs, const Attributes&) {
  Types results(3, like(inputs.back()));
  for (size_t i = 0; i < results.size(); ++i)
    std::copy_n(inputs[i].sizes.rbegin(), 2, results[i].sizes.rbegin());
  return results;
}

Values decompose_backward(const Values& inputs, const Attributes& attributes) {
  const Value g = inputs.back();
  const Value weights = weights_of({inputs.begin(), inputs.end() - 1}, attributes);
  const Value of_scores = score_gradient(weights, inputs[2], g) * attributes.real("scale");
  return {matmul(of_scores, inputs[1]), matmul(swap_axes(of_scores, -1, -2), inputs[0]),
          matmul(swap_axes(weights, -1, -2), g)};
}

}  // namespace

std::vector<Op> attention_ops() {
  return {
      {.name = "hide_future",
       .infer =
           [](const Types& inputs, const Attributes&) {
             require_f32(inputs);
             require_rank(inputs[0], 2);
             return Types{like(inputs[0])};
           },
       .decompose = decompose_hiding},
      {.name = "attention",
       .inputs = {3, 4},
       .infer = infer_attention,
       .gradient = attention_gradient,
       .prepare = select_attention,
       .decompose =
           [](const Values& inputs, const Attributes& attributes) {
             return Values{matmul(weights_of(inputs, attributes), inputs[2])};
           },
       .compiler_only = true},
      {.name = "attention_backward",
       .inputs = {4, 5},
       .infer = infer_attention_backward,
       .prepare = select_attention_backward,
       .decompose = decompose_backward,
       .compiler_only = true},
  };
}

}  // namespace weft::internal
