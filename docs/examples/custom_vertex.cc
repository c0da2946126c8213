// A vertex and a loss of your own. Neither needs a backward pass.
#include <cmath>
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

struct Gated {
  static constexpr std::string_view kType = "acme.Gated";
  int64_t units = 0;

  void fields(auto& visit) { visit("units", units); }

  Value build(VertexContext& context, Value x) const {
    const Value weight = context.parameter("weight", {units, x.fixed_size(-1)});
    return linear(x, weight) * sigmoid(context.nest("gate", Dense{units}, x));
  }
};

struct LogCosh {
  static LossTerms build(Value output, Value labels) {
    const Value error = abs(output - labels_like(output, labels));
    return error + softplus(-2 * error) - std::log(2.0);  // cosh itself would overflow.
  }
};

}  // namespace

int main() {
  GraphBuilder g;
  const ComputationGraph graph =
      g.build({g.add("y", Gated{.units = 2}, g.input("x", {"batch", 3}))});

  const Batch batch(Tensor::of<float>({2, 3}, {1, 2, 3, -1, 0, 1}),
                    Tensor::of<float>({2, 2}, {0, 1, 1, 0}));
  const GradientCheck check = check_gradients(graph, {.loss = LogCosh{}}, batch);
  std::cout << check.checked << " gradients checked\n" << check.failures;

  // The file holds the vertex's ops, so `weft run` can run it without this code.
  save(graph, "gated.weft");
  register_vertex<Gated>();
  const ComputationGraph loaded = load("gated.weft");
  return check && loaded.node("y").vertex.as<Gated>()->units == 2 ? 0 : 1;
}
