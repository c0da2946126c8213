#include "tests/support/networks.h"

#include "tests/support/graphs.h"
#include "weft/graph/vertices/attention.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/recurrent.h"

namespace weft::test {

ComputationGraph picture_network() {
  GraphBuilder g;
  auto x = g.input("input", {"batch", 3, "height", "width"});
  x = g.add("conv1", Conv2d{.channels = 16, .kernel = 3, .padding = 1, .bias = false}, x);
  x = g.add("norm", BatchNorm{.activation = Activation::Relu}, x);
  x = g.add("conv2", Conv2d{.channels = 24, .kernel = 3, .stride = 2, .padding = 1}, x);
  x = g.add("drop", Dropout{0.25}, g.add("pool", GlobalAveragePool{}, x));
  return g.build({g.add("logits", Dense{.units = 4}, x)});
}

Batch pictures(int64_t count, int64_t height, int64_t width, uint64_t seed) {
  return {random_floats({count, 3, height, width}, seed), random_classes({count}, 4, seed)};
}

ComputationGraph sequence_network() {
  GraphBuilder g;
  auto x = g.add("gru", Gru{.units = 32}, g.input("input", {"batch", "time", 8}));
  x = g.add("block", TransformerBlock{.heads = 2}, g.add("lstm", Lstm{.units = 32}, x));
  return g.build({g.add("logits", Dense{.units = 4}, g.add("pool", GlobalAveragePool{}, x))});
}

Batch sequences(int64_t count, int64_t steps, uint64_t seed) {
  return {random_floats({count, steps, 8}, seed), random_classes({count}, 4, seed)};
}

}  // namespace weft::test
