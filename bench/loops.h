// The networks of training.cc that need more than a classifier's loop. Their twins are in
// peers/pytorch_loops.py.
#pragma once

#include <cstdint>

#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/ops/math.h"

namespace weft::bench {

/// The generator of PyTorch's DCGAN tutorial, for 32x32 pictures: 100 numbers, then 128, 64, 32
/// channels.
inline ComputationGraph generator() {
  GraphBuilder g;
  auto x = g.input("noise", {"batch", 100, 1, 1});
  for (int layer = 0; layer < 4; ++layer) {
    const ConvTranspose2d widen = {.channels = layer < 3 ? 128 >> layer : 3,
                                   .kernel = 4,
                                   .stride = layer == 0 ? 1 : 2,
                                   .padding = layer == 0 ? 0 : 1,
                                   .bias = false};
    x = g.add(join_text("conv", layer), widen, x);
    if (layer < 3)
      x = g.add(join_text("norm", layer), BatchNorm{.activation = Activation::Relu}, x);
  }
  return g.build({g.add("tanh", Activation::Tanh, x)});
}

/// Its discriminator, with 32, 64 and 128 channels.
inline ComputationGraph discriminator() {
  GraphBuilder g;
  auto x = g.input("picture", {"batch", 3, 32, 32});
  for (int layer = 0; layer < 3; ++layer) {
    x = g.add(
        join_text("conv", layer),
        Conv2d{.channels = 32 << layer, .kernel = 4, .stride = 2, .padding = 1, .bias = false}, x);
    if (layer > 0) x = g.add(join_text("norm", layer), BatchNorm{}, x);
    x = g.add(join_text("relu", layer), ActivationVertex{Activation::LeakyRelu, 0.2}, x);
  }
  return g.build({g.add("conv3", Conv2d{.channels = 1, .kernel = 4, .bias = false}, x)});
}

/// Its outputs are the losses "judging" and "fooling".
inline ComputationGraph gan() {
  GraphBuilder g;
  const ComputationGraph judge = discriminator();
  auto real = g.add("discriminator", judge, g.input("real", {"batch", 3, 32, 32}));
  auto fake = g.add("again", judge,
                    g.add("generator", generator(), g.input("noise", {"batch", 100, 1, 1})));
  g.share("again", "discriminator");
  const auto judging = [](Value on_real, Value on_fake) {
    return mean(softplus(-on_real)) + mean(softplus(on_fake));
  };
  const auto fooling = [](Value on_fake) { return mean(softplus(-on_fake)); };
  return g.build({g.add("judging", judging, real, fake), g.add("fooling", fooling, fake)});
}

/// Neural collaborative filtering: 64 numbers for each user and each of 10,000 items, then
/// 128-64-32-1.
inline ComputationGraph recommender(int64_t users) {
  GraphBuilder g;
  auto user = g.add("users", Embedding{users, 64}, g.input("user", {"batch"}, DType::I64));
  auto item = g.add("items", Embedding{10'000, 64}, g.input("item", {"batch"}, DType::I64));
  auto x = g.add("fc1", Dense{64, Activation::Relu}, g.add("both", Merge{}, user, item));
  return g.build({g.add("logits", Dense{1}, g.add("fc2", Dense{32, Activation::Relu}, x))});
}

}  // namespace weft::bench
