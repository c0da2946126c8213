// A softmax between two products becomes attention. The ops between the first product and the
// softmax are followed one by one, each changing the scale, the bias or the leading axes.
#include <algorithm>

#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

/// Bounds the search.
constexpr int kDeepestScores = 8;
/// Adding this to a score gives the same number as putting it in the score's place.
constexpr double kSwamps = -1e20;

/// The sizes of `stack` but for the last two, followed by these.
SizeList stack_of(Value stack, const ValueOrNumber& rows, const ValueOrNumber& columns) {
  SizeList sizes;
  for (int axis = 0; axis < stack.rank() - 2; ++axis) sizes.emplace_back(size_of(stack, axis));
  sizes.insert(sizes.end(), {rows, columns});
  return sizes;
}

/// Matrices that broadcast to the leading axes of `from`, under the leading axes of `to`.
Value restack(Value matrices, Value from, Value to) {
  if (from.id() == to.id()) return matrices;
  return reshape(broadcast_to(matrices, stack_of(from, 1, 1)),
                 stack_of(to, size_of(matrices, -2), size_of(matrices, -1)));
}

/// scale q k^T + bias.
struct Scores {
  Value q;
  Value k;
  double scale = 1;
  std::optional<Value> bias;
  /// A value with the leading axes that q, k and the bias broadcast to.
  Value frame;
  /// The result of the reshapes, if any, that have come since. Those are put off, since the last
  /// ones are cheaper to apply to the values and the result than to a bias.
  std::optional<Value> reshaped;
  /// Whether the bias stands for a choice, which a later scale would spoil.
  bool replaces = false;
  bool is_causal = false;
};

class Follower {
 public:
  Follower(const Reads& reads, bool training) : reads_(reads), training_(training) {}

  std::optional<Scores> follow(Value value, int depth = kDeepestScores) const {
    const std::optional<Made> node = reads_.only(value);
    if (!node || depth == 0) return std::nullopt;
    const std::string_view op = node->op->name;
    if (op == "matmul") return start(value, *node);
    if (const std::optional<Scaled> scaled = as_scaled(value))
      return rescale(follow(scaled->operand, depth - 1), scaled->factor);
    if (op == "reshape" && end_alike(value, node->inputs[0], 2)) {
      std::optional<Scores> scores = follow(node->inputs[0], depth - 1);
      if (scores) scores->reshaped = value;
      return scores;
    }
    if (op == "hide_future") {
      std::optional<Scores> scores = follow(node->inputs[0], depth - 1);
      if (scores) scores->is_causal = true;
      return scores;
    }
    return op == "add"     ? follow_sum(value, *node, depth)
           : op == "where" ? follow_choice(value, *node, depth)
                           : std::nullopt;
  }

 private:
  /// Moves a constant factor of `operand` into `scale`.
  Value unscale(Value operand, double& scale) const {
    const Viewed viewed(operand, reads_);
    const std::optional<Scaled> scaled = as_scaled(viewed.base);
    if (!scaled || !is_usable(scaled->factor)) return operand;
    scale *= scaled->factor;
    return viewed.replay(scaled->operand);
  }

  static bool is_usable(double factor) { return factor > 1e-12 && factor < 1e12; }

  std::optional<Scores> start(Value value, const Made& product) const {
    if (product.inputs.size() > 2 || product.inputs[1].rank() < 3) return std::nullopt;
    double scale = 1;
    const Value q = unscale(product.inputs[0], scale);
    const Value k = unscale(product.inputs[1], scale);
    const bool is_transposed = is_set(product.attributes, "transpose_right");
    return Scores{q, is_transposed ? k : swap_axes(k, -1, -2), scale, std::nullopt, value};
  }

  static std::optional<Scores> rescale(std::optional<Scores> scores, double factor) {
    if (!scores || scores->replaces || !is_usable(factor)) return std::nullopt;
    scores->scale *= factor;
    if (scores->bias) *scores->bias *= factor;
    return scores;
  }

  /// Makes `scores` ready to meet `operand` in an element-wise op that gives `value`.
  static bool meet(Scores& scores, Value before, Value operand, Value value) {
    for (int axis = -1; axis >= -std::min(2, operand.rank()); --axis) {
      // One query or key could be broadcast to many.
      if (before.type()[axis] == 1 && operand.type()[axis] != 1) return false;
    }
    if (const std::optional<Value> to = std::exchange(scores.reshaped, std::nullopt)) {
      if (scores.bias && !suits_both(*scores.bias, scores.frame, *to)) return false;
      scores.q = restack(scores.q, scores.frame, *to);
      scores.k = restack(scores.k, scores.frame, *to);
    }
    scores.frame = value;
    return true;
  }

  /// Whether `bias` varies only along axes that a reshape leaves alone.
  static bool suits_both(Value bias, Value from, Value to) {
    const Sizes& sizes = bias.type().sizes;
    const auto first = std::ranges::find_if(sizes, [](const Size& size) { return size != 1; });
    return bias.rank() <= to.rank() && end_alike(from, to, static_cast<int>(sizes.end() - first));
  }

  std::optional<Scores> follow_sum(Value value, const Made& sum, int depth) const {
    for (size_t side = 0; side < 2; ++side) {
      std::optional<Scores> scores = follow(sum.inputs[side], depth - 1);
      const Value term = sum.inputs[1 - side];
      if (!scores || !meet(*scores, sum.inputs[side], term, value)) continue;
      scores->bias = scores->bias ? *scores->bias + term : term;
      return scores;
    }
    return std::nullopt;
  }

  std::optional<Scores> follow_choice(Value value, const Made& choice, int depth) const {
    // Where a whole row is replaced, its scores get no gradient, and with a bias they would.
    if (training_) return std::nullopt;
    for (size_t side = 1; side <= 2; ++side) {
      const std::optional<double> fill = number_of(choice.inputs[3 - side]);
      if (!fill || !(*fill <= kSwamps)) continue;
      std::optional<Scores> scores = follow(choice.inputs[side], depth - 1);
      if (!scores || scores->is_causal ||
          !meet(*scores, choice.inputs[side], choice.inputs[0], value))
        continue;
      Values operands = choice.inputs;
      operands[side] = scores->bias.value_or(scalar_like(value, 0));
      scores->bias = emit("where", operands);
      scores->replaces = true;
      return scores;
    }
    return std::nullopt;
  }

  const Reads& reads_;
  bool training_;
};

/// The `p` of where(p != p, 0, p), which is how PyTorch's exporters treat a query that sees no key.
std::optional<Value> without_guard(Value weights, const Reads& reads) {
  const std::optional<Made> choice = reads.only(weights, "where");
  if (!choice || number_of(choice->inputs[1]) != 0.0) return std::nullopt;
  const Value p = choice->inputs[2];
  const std::optional<Made> test = reads.only(choice->inputs[0], "not_equal");
  const bool is_guard = test && test->inputs[0].id() == p.id() && test->inputs[1].id() == p.id();
  return is_guard && reads.count(p) == 3 && p.rank() == weights.rank() ? std::optional(p)
                                                                       : std::nullopt;
}

}  // namespace

std::optional<Value> recognize_attention(Value value, const Reads& reads, bool training) {
  const std::optional<Made> product = made_by(value, "matmul");
  if (!product || product->inputs.size() > 2 || product->inputs[1].rank() < 3) return std::nullopt;
  const Value weights = product->inputs[0];
  const std::optional<Value> unguarded = without_guard(weights, reads);
  const std::optional<Made> softmax =
      unguarded ? made_by(*unguarded, "softmax") : reads.only(weights, "softmax");
  if (!softmax || is_set(softmax->attributes, "logarithmic") ||
      axis_attribute(softmax->attributes, weights.rank()) != weights.rank() - 1) {
    return std::nullopt;
  }
  const std::optional<Scores> scores = Follower(reads, training).follow(softmax->inputs[0]);
  if (!scores) return std::nullopt;

  Value v = product->inputs[1];
  if (is_set(product->attributes, "transpose_right")) v = swap_axes(v, -1, -2);
  if (scores->reshaped) {
    // The values must not add to the leading axes.
    const auto leading = [](Value x) { return std::span(x.type().sizes).first(x.rank() - 2); };
    if (!std::ranges::equal(leading(weights), leading(value))) return std::nullopt;
    v = restack(v, weights, scores->frame);
  }
  Values inputs = {scores->q, scores->k, v};
  if (scores->bias) inputs.push_back(*scores->bias);
  Attributes attributes = {{"scale", scores->scale},
                           {"zero_if_barred", int64_t{unguarded.has_value()}}};
  if (scores->is_causal) attributes.set("causal", 1);
  if (scores->replaces) attributes.set("replaces_up_to", kSwamps / 2);
  const Value result = emit("attention", inputs, attributes);
  return scores->reshaped ? restack(result, result, weights) : result;
}

}  // namespace weft::internal
