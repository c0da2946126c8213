// A variational autoencoder. It learns to draw pictures of 4 x 4 pixels that hold one bright row.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

Value draw_code(VertexContext& context, Value centre, Value log_variance) {
  return centre + exp(log_variance / 2) * context.random_normal(sizes_of(centre));
}

/// For each picture: how badly it is rebuilt, and how far its code is from the standard normal.
Value evidence_bound(Value pixels, Value logits, Value centre, Value log_variance) {
  const Value divergence = sum(square(centre) + exp(log_variance) - log_variance - 1, 1) / 2;
  return sum(BinaryCrossEntropy{}.build(logits, pixels).values, 1) + divergence;
}

}  // namespace

int main() {
  Tensor pictures = Tensor::zeros(DType::F32, {1024, 16});
  for (int64_t i = 0; i < 1024; ++i) {
    for (float& pixel : pictures.mutable_values<float>().subspan(i * 16 + i % 4 * 4, 4)) pixel = 1;
  }

  GraphBuilder g;
  auto pixels = g.input("pixels", {"batch", 16});
  auto hidden = g.add("encoder", Dense{32, Activation::Relu}, pixels);
  auto centre = g.add("centre", Dense{2}, hidden);
  auto log_variance = g.add("log_variance", Dense{2}, hidden);
  auto code = g.add("code", draw_code, centre, log_variance);
  auto logits = g.add("logits", Dense{16}, g.add("decoder", Dense{32, Activation::Relu}, code));
  auto loss = g.add("loss", evidence_bound, pixels, logits, centre, log_variance);

  Trainer trainer(g.build({loss}), {.losses = {{loss}}, .updater = Adam{1e-2}});
  trainer.fit(Dataset(pictures), {.epochs = 30, .batch_size = 64, .progress = false});

  // The decoder alone, on codes from the standard normal.
  GraphBuilder decoder(trainer.graph().with_outputs({logits}));
  decoder.remove(code);
  decoder.input(code, {"batch", 2});
  const NdArray<float> drawn(
      Model(decoder.build({logits})).run(random_normal({1000, 2}, Random(1))));
  const auto rows = all(drawn.reshape({-1, 4, 4}) > 0, 2);
  const int64_t clean = sum(equal(sum(rows, 1), 1) & equal(sum(drawn > 0, 1), 4));
  std::cout << clean << " of 1000 pictures are one row; by row: " << sum(rows, 0) << '\n';
  return clean > 800 && min(sum(rows, 0)) > 100 ? 0 : 1;
}
