#include "tests/support/graphs.h"

#include <algorithm>
#include <cmath>

#include "weft/graph/runtime/model.h"
#include "weft/ops/math.h"

namespace weft::test {
namespace {

std::string first_unequal(const std::vector<int64_t>& got, const std::vector<int64_t>& wanted) {
  const auto [found, expected] = std::ranges::mismatch(got, wanted);
  if (found == got.end()) return {};
  return join_text("element ", found - got.begin(), " is ", *found, ", not ", *expected);
}

}  // namespace

LossTerms Upstream::build(Value output, Value labels) {
  // With no counts, the divisor is one.
  return {output * labels, scalar_like(output, 0)};
}

Tensor floats(const Shape& shape, std::initializer_list<float> values) {
  return Tensor::of(shape, values);
}

Tensor integers(const Shape& shape, std::initializer_list<int64_t> values) {
  return Tensor::of(shape, values);
}

Tensor random_floats(const Shape& shape, uint64_t seed, float low, float high) {
  Tensor tensor = Tensor::uninitialized(DType::F32, shape);
  Random(seed).fill_uniform(tensor.mutable_values<float>(), low, high);
  return tensor;
}

Tensor random_classes(const Shape& shape, int64_t count, uint64_t seed) {
  return random_floats(shape, seed, 0, static_cast<float>(count)).cast(DType::I64);
}

NamedTensors numbered(const std::vector<Tensor>& tensors) {
  NamedTensors named;
  for (const Tensor& tensor : tensors) named.set(join_text(named.size()), tensor);
  return named;
}

ComputationGraph graph_of(const Vertex& vertex, const std::vector<Tensor>& inputs) {
  GraphBuilder g;
  std::vector<std::string> names;
  for (const auto& [name, tensor] : numbered(inputs)) {
    names.push_back(g.input(name, TensorType::of(tensor).sizes, tensor.dtype()));
  }
  return g.build({g.add("v", vertex, names)});
}

Tensor run(const Vertex& vertex, const std::vector<Tensor>& inputs) {
  return Model(graph_of(vertex, inputs)).run(numbered(inputs)).at("v");
}

std::vector<Tensor> input_gradients(const Vertex& vertex, const std::vector<Tensor>& inputs,
                                    std::optional<Tensor> upstream) {
  const ComputationGraph graph = graph_of(vertex, inputs);
  if (!upstream) upstream = Tensor::full(DType::F32, run(vertex, inputs).shape(), 1);
  std::vector<Tensor> gradients;
  Trainer trainer(graph, {.loss = Upstream{}});
  const LossGradients found = trainer.gradients({numbered(inputs), {{"v", *upstream}}});
  for (const auto& [name, gradient] : found.inputs) gradients.push_back(gradient);
  return gradients;
}

int64_t count_steps(const PlanSummary& plan, std::string_view op) {
  return std::ranges::count(plan.steps, op, &PlanSummary::Step::op);
}

std::string difference(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return join_text(describe(actual), " is not ", describe(expected));
  }
  if (!is_floating(expected.dtype()))
    return first_unequal(actual.to_vector<int64_t>(), expected.to_vector<int64_t>());
  const std::vector<double> got = actual.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  double least_scale = 0;
  for (const double value : wanted) {
    if (std::isfinite(value)) least_scale = std::clamp(std::abs(value), least_scale, 1.0);
  }
  for (size_t i = 0; i < got.size(); ++i) {
    const bool same = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
    const bool near =
        std::isfinite(wanted[i]) &&
        std::abs(got[i] - wanted[i]) <= tolerance * std::max(least_scale, std::abs(wanted[i]));
    if (!same && !near) return join_text("element ", i, " is ", got[i], ", not ", wanted[i]);
  }
  return {};
}

std::string difference(const NamedTensors& actual, const NamedTensors& expected, double tolerance) {
  if (actual.names() != expected.names())
    return join_text(actual.names(), " are not ", expected.names());
  for (const auto& [name, tensor] : expected) {
    const std::string found = difference(actual.at(name), tensor, tolerance);
    if (!found.empty()) return join_text(name, ": ", found);
  }
  return {};
}

}  // namespace weft::test
