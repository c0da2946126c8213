#include "tests/serialization/graphs.h"

#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::test {
namespace {

struct Gate {
  static constexpr std::string_view kType = "test.Gate";
  int64_t units = 2;
  double noise = 0.25;
  std::string note = "any \xff bytes";
  std::vector<int64_t> axes = {1};
  std::vector<double> unused_reals;
  std::vector<std::string> tags = {"", "b"};
  Tensor offset = Tensor::of<float>({2}, {0.5, -1});

  void fields(auto& visit) {
    visit("units", units);
    visit("noise", noise);
    visit("note", note);
    visit("axes", axes);
    visit("unused_reals", unused_reals);
    visit("tags", tags);
    visit("offset", offset);
  }

  VertexResults build(VertexContext& context, Value x) const {
    const Value weight = context.parameter("weight", {x.fixed_size(1), units});
    const Value calls = context.state("calls", {1}, 0);
    Value y = sigmoid(matmul(x, weight)) + constant(x, offset);
    if (context.training()) {
      y = y + noise * context.random_uniform(sizes_of(y));
      context.update("calls", calls + 1);
    }
    return {{"output", y}, {"energy", sum(square(y), axes) + calls}};
  }
};

}  // namespace

ComputationGraph one_dense_layer() {
  GraphBuilder g;
  ComputationGraph graph = g.build({g.add("dense", Dense{.units = 1}, g.input("x", {"batch", 2}))});
  graph.set_weight("dense.weight", Tensor::of<float>({1, 2}, {1, 2}));
  graph.set_weight("dense.bias", Tensor::of<float>({1}, {0.5}));
  return graph;
}

ComputationGraph small_cnn() {
  const Conv2d conv = {.channels = 4, .kernel = 3, .padding = Padding::Same};
  GraphBuilder g;
  auto x = g.add("stem", conv, g.input("image", {"batch", 2, 6, 6}));
  x = g.add("norm", BatchNorm{.activation = Activation::Relu}, x);
  const auto branch = g.add("twin", conv, g.add("branch", conv, x));
  g.share("twin", "branch");
  x = g.add("sum", ElementWiseVertex{ElementWiseVertex::Op::Add}, x, branch);
  x = g.add("flat", Flatten{}, g.add("pool", MaxPool2d{.kernel = 2}, x));
  x = g.add("logits", Dense{.units = 3}, g.add("drop", Dropout{.rate = 0.2}, x));
  const Metadata metadata = {.class_names = {"кот", "caf\xe9", ""},
                             .image = ImagePreprocessing{.mean = {0.5}, .deviation = {0.2, 0.3}},
                             .properties = {{"licence", "none"}}};
  return g.build({x}, {.seed = 7, .metadata = metadata});
}

ComputationGraph with_custom_vertex() {
  GraphBuilder g;
  g.add("gate", Gate{}, g.input("x", {"batch", 3}));
  return g.build({"gate", "gate:energy"}, {.seed = 3});
}

Tensor random_input(const Shape& shape, uint64_t seed) {
  Tensor tensor = Tensor::uninitialized(DType::F32, shape);
  Random(seed).fill_normal(tensor.mutable_values<float>(), 5, 1);
  return tensor;
}

}  // namespace weft::test
