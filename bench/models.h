// The networks whose training steps are timed. Each has a twin in PyTorch with the same names.
#pragma once

#include <cstdint>
#include <string>

#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/attention.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/recurrent.h"

namespace weft::bench {

/// 784-256-128-10.
inline ComputationGraph mlp() {
  GraphBuilder g;
  auto x = g.input("input", {"batch", 784});
  x = g.add("fc1", Dense{.units = 256, .activation = Activation::Relu}, x);
  x = g.add("fc2", Dense{.units = 128, .activation = Activation::Relu}, x);
  return g.build({g.add("logits", Dense{.units = 10}, x)});
}

/// Two 5x5 convolutions of 32 and 64 channels on 28x28, each pooled, then 1024-128-10.
inline ComputationGraph lenet() {
  GraphBuilder g;
  auto x = g.input("input", {"batch", 1, 28, 28});
  x = g.add("conv1", Conv2d{.channels = 32, .kernel = 5, .activation = Activation::Relu}, x);
  x = g.add("pool1", MaxPool2d{.kernel = 2}, x);
  x = g.add("conv2", Conv2d{.channels = 64, .kernel = 5, .activation = Activation::Relu}, x);
  x = g.add("pool2", MaxPool2d{.kernel = 2}, x);
  x = g.add("flatten", Flatten{}, x);
  x = g.add("fc1", Dense{.units = 128, .activation = Activation::Relu}, x);
  return g.build({g.add("logits", Dense{.units = 10}, x)});
}

/// Where the stride is 2, the shortcut is a 1x1 convolution with a batch norm.
inline std::string residual_block(GraphBuilder& g, const std::string& input, int64_t channels,
                                  int64_t stride) {
  const auto conv = [&](int64_t kernel, int64_t step) {
    return Conv2d{.channels = channels,
                  .kernel = kernel,
                  .stride = step,
                  .padding = kernel / 2,
                  .bias = false};
  };
  auto x = g.add("conv1", conv(3, stride), input);
  x = g.add("norm1", BatchNorm{.activation = Activation::Relu}, x);
  x = g.add("norm2", BatchNorm{}, g.add("conv2", conv(3, 1), x));
  auto shortcut = input;
  if (stride != 1) {
    shortcut = g.add("shortcut_norm", BatchNorm{}, g.add("shortcut", conv(1, stride), input));
  }
  x = g.add("sum", ElementWiseVertex{ElementWiseVertex::Op::Add}, x, shortcut);
  return g.add("relu", ActivationVertex{Activation::Relu}, x);
}

/// He et al.'s network for 32x32 pictures: nine blocks, of 16, 32 and 64 channels.
inline ComputationGraph resnet20() {
  GraphBuilder g;
  auto x = g.input("input", {"batch", 3, 32, 32});
  x = g.add("stem", Conv2d{.channels = 16, .kernel = 3, .padding = 1, .bias = false}, x);
  x = g.add("stem_norm", BatchNorm{.activation = Activation::Relu}, x);
  for (int block = 0; block < 9; ++block) {
    const int stride = block == 3 || block == 6 ? 2 : 1;
    x = g.block(join_text("block", block), residual_block, x, 16 << (block / 3), stride);
  }
  x = g.add("pool", GlobalAveragePool{}, x);
  return g.build({g.add("logits", Dense{.units = 10}, x)});
}

/// Four encoder layers of width 256, with 4 heads and 1024 hidden units, over 1000 kinds of token.
/// There is no dropout, so that both sides compute the same.
inline ComputationGraph transformer() {
  GraphBuilder g;
  auto x = g.input("input", {"batch", "time"}, DType::I64);
  x = g.add("embedding", Embedding{.count = 1000, .units = 256}, x);
  for (int layer = 0; layer < 4; ++layer) {
    x = g.add(join_text("layer", layer), TransformerBlock{.heads = 4, .dropout = 0}, x);
  }
  x = g.add("pool", GlobalAveragePool{}, x);
  return g.build({g.add("logits", Dense{.units = 10}, x)});
}

/// Two layers of 256 units over 128 features.
inline ComputationGraph lstm() {
  GraphBuilder g;
  g.add("lstm", Lstm{.units = 256, .layers = 2}, g.input("input", {"batch", "time", 128}));
  return g.build({g.add("logits", Dense{.units = 10}, "lstm:last")});
}

}  // namespace weft::bench
