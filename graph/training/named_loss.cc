#include "weft/graph/training/named_loss.h"

#include <algorithm>
#include <map>

#include "weft/graph/output_notes.h"
#include "weft/graph/vertices/rescale.h"
#include "weft/ops/activation.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

/// Keeps logarithms and quotients finite.
constexpr double kTiny = 1e-10;

Loss per_element(Value (*terms)(Value output, Value labels)) {
  return Loss{[terms](Value output, Value labels) {
    return terms(output, expect_sizes(cast(labels, DType::F32), sizes_of(output), "the labels"));
  }};
}

Value log_likelihood(Value p, Value y) {
  return -sum(y * log(maximum(p, kTiny)), {feature_axis(p)});
}
Value poisson(Value rate, Value y) { return rate - y * log(maximum(rate, kTiny)); }
Value squared_log_error(Value x, Value y) { return square(log1p(x) - log1p(y)); }
Value percentage_error(Value x, Value y) { return abs(x - y) / maximum(abs(y), kTiny) * 100; }
Value wasserstein(Value x, Value y) { return x * y; }

const std::map<std::string, Loss>& losses() {
  static const std::map<std::string, Loss> table = {
      {"cross-entropy", CrossEntropy{}},
      {"binary", BinaryCrossEntropy{}},
      {"mse", MeanSquaredError{}},
      {"mae", MeanAbsoluteError{}},
      {"huber", Huber{}},
      {"kl-divergence", KlDivergence{}},
      {"cosine", CosineDistance{}},
      {"hinge", Hinge{}},
      {"squared-hinge", Hinge{.squared = true}},
      {"log-likelihood", per_element(log_likelihood)},
      {"poisson", per_element(poisson)},
      {"msle", per_element(squared_log_error)},
      {"mape", per_element(percentage_error)},
      {"wasserstein", per_element(wasserstein)},
  };
  return table;
}

/// The Rescale that makes an output, or that makes what a last Permute rearranges.
std::optional<Rescale> final_rescale(const ComputationGraph& graph, const std::string& output) {
  const auto& nodes = graph.nodes();
  auto last = std::ranges::find(nodes, output, &GraphNode::name);
  if (last != nodes.end() && notes_on(graph, output).feature_axis && !last->inputs.empty())
    last = std::ranges::find(nodes, last->inputs[0], &GraphNode::name);
  if (last == nodes.end() || last->vertex.type() != Rescale::kType) return std::nullopt;
  const Rescale found = detail::read_fields<Rescale>(last->vertex.attributes());
  return found.factors.size() == found.offsets.size() ? std::optional(found) : std::nullopt;
}

/// Labels as they are, unless they are class numbers for an output with several scores.
Value as_rows(Value output, Value labels) {
  if (is_floating(labels.dtype()) || labels.rank() + 1 != output.rank()) return labels;
  const int axis = feature_axis(output);
  const int64_t classes = output.fixed_size(axis);
  if (classes == 1) return labels;
  const Value numbers = cast(unsqueeze(labels, axis), DType::F32);
  emit_all("require_within", {numbers},
           {{"low", 0.0}, {"high", static_cast<double>(classes - 1)}, {"noun", "label"}});
  const Value all = along_axis(cast(iota(size_of(output, axis)), DType::F32), output, axis);
  return cast(equal(numbers, all), DType::F32);
}

}  // namespace

Loss named_loss(const ComputationGraph& graph, const std::string& output, const std::string& name) {
  const auto found = losses().find(name);
  if (found == losses().end()) {
    throw Unsupported("the output '", output, "' was trained with ", name,
                      ", which weft lacks; choose another loss");
  }
  const std::optional<Rescale> rescale = final_rescale(graph, output);
  if (!rescale || name == "cross-entropy" || name == "binary") return found->second;
  return Loss{[loss = found->second, undo = rescale->inverse()](Value x, Value labels) {
    LossTerms terms = loss.build(undo.apply(x), undo.apply(cast(labels, DType::F32)));
    if (terms.errors) terms.errors = abs(x - labels_like(x, labels));
    return terms;
  }};
}

Loss noted_loss(const ComputationGraph& graph, const std::string& output) {
  const std::string name = notes_on(graph, output).loss;
  if (name.empty()) return {};
  Loss loss = named_loss(graph, output, name);
  if (name == "cross-entropy") return loss;
  return Loss{[loss](Value x, Value labels) { return loss.build(x, as_rows(x, labels)); }};
}

Loss in_usual_layout(const ComputationGraph& graph, const std::string& output, const Loss& loss) {
  return loss.after(UsualLayout(graph, output));
}

}  // namespace weft::internal
