// softmax(scale q k^T + bias) v, for q [..., queries, depth], k [..., keys, depth] and
// v [..., keys, width]. The leading axes of all inputs broadcast, and the bias, which is optional,
// broadcasts to [..., queries, keys]. With "zero_if_barred", a query whose scores are all minus
// infinity gives zeros instead of NaN.
#include <limits>

#include "weft/ops/activation.h"
#include "weft/ops/internal/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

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

Values decompose_attention(const Values& inputs, const Attributes& attributes) {
  const double scale = attributes.real("scale");
  const Value q = scale == 1 ? inputs[0] : inputs[0] * scale;
  Value scores = matmul(q, swap_axes(inputs[1], -1, -2));
  if (inputs.size() > 3) scores += inputs[3];
  if (!is_set(attributes, "zero_if_barred") || scores.fixed_size(-1) == 0)
    return {matmul(softmax(scores), inputs[2])};
  // A barred row is kept out of the softmax, where it would make the gradient NaN too.
  const Value barred = equal(max(scores, {-1}, true), -std::numeric_limits<double>::infinity());
  return {where(barred, 0, matmul(softmax(where(barred, 0, scores)), inputs[2]))};
}

}  // namespace

std::vector<Op> attention_ops() {
  return {{
      .name = "attention",
      .inputs = {3, 4},
      .infer = infer_attention,
      .decompose = decompose_attention,
      .compiler_only = true,
  }};
}

}  // namespace weft::internal
