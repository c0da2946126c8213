// Small graphs and tensors for tests, and ways to compare results.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "weft/graph/graph_builder.h"
#include "weft/graph/training/trainer.h"

namespace weft::test {

using Inputs = std::span<const Value>;

/// A vertex that computes whatever a test gives it.
struct Formula {
  static constexpr std::string_view kType = "test.Formula";
  std::function<Value(Inputs)> compute;

  Value build(VertexContext&, Inputs inputs) const { return compute(inputs); }
};

/// The sum of output times labels, which makes the labels the output's gradient.
struct Upstream {
  static LossTerms build(Value output, Value labels);
};

Tensor floats(const Shape& shape, std::initializer_list<float> values);
Tensor integers(const Shape& shape, std::initializer_list<int64_t> values);
/// Uniform f32.
Tensor random_floats(const Shape& shape, uint64_t seed = 0, float low = -1, float high = 1);
/// i64 in 0..count-1.
Tensor random_classes(const Shape& shape, int64_t count, uint64_t seed = 0);

/// The tensors under the names "0", "1" and so on.
NamedTensors numbered(const std::vector<Tensor>& tensors);
/// A graph of the one vertex "v", with inputs of the types of `numbered(inputs)`.
ComputationGraph graph_of(const Vertex& vertex, const std::vector<Tensor>& inputs);
/// Its result for those inputs.
Tensor run(const Vertex& vertex, const std::vector<Tensor>& inputs);
/// The gradient of each of its floating-point inputs, given that of its result; by default ones.
std::vector<Tensor> input_gradients(const Vertex& vertex, const std::vector<Tensor>& inputs,
                                    std::optional<Tensor> upstream = {});

/// How many steps of the plan have exactly this op.
int64_t count_steps(const PlanSummary& plan, std::string_view op);

/// Empty if the types and shapes agree, and no element differs by more than `tolerance` times its
/// expected magnitude. One near zero counts as the largest expected magnitude, or as 1 if that is
/// less. Integers must be equal, and NaN matches only NaN. Otherwise it describes the first
/// difference.
std::string difference(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5);
std::string difference(const NamedTensors& actual, const NamedTensors& expected,
                       double tolerance = 1e-5);

/// The message of the E that `body` throws, or "nothing was thrown".
template <typename E = InvalidArgument, typename Body>
std::string refusal(const Body& body) {
  try {
    body();
  } catch (const E& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace weft::test
