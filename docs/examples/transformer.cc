// A small transformer reads padded sequences of digits, and says whether a 1 comes before a 2.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

constexpr int64_t kLongest = 10;

/// Each sequence holds the digits below its length, shuffled.
Dataset make_sequences(int64_t count, const Random& random) {
  Tensor tokens = Tensor::zeros(DType::I64, {count, kLongest});
  Tensor mask = Tensor::zeros(DType::Bool, {count, kLongest});
  Tensor labels = Tensor::zeros(DType::I64, {count});
  for (int64_t row = 0; row < count; ++row) {
    const int64_t length = 3 + row % (kLongest - 2);
    for (int64_t at = row * kLongest; const int64_t digit : random.fork(row).permutation(length)) {
      tokens.mutable_values<int64_t>()[at] = digit;
      mask.mutable_values<bool>()[at++] = true;
      if (digit == 1 || digit == 2) labels.mutable_values<int64_t>()[row] = digit - 1;
    }
  }
  return {{{"tokens", tokens}, {"mask", mask}}, {{"logits", labels}}};
}

}  // namespace

int main() {
  GraphBuilder g;
  auto tokens = g.input("tokens", {"batch", "time"}, DType::I64);
  auto x = g.add("masked", Masked{}, tokens, g.input("mask", {"batch", "time"}, DType::Bool));
  x = g.add("embedding", Embedding{.count = 10, .units = 32}, x);
  x = g.add("positions", PositionalEncoding{}, x);
  x = g.add("block1", TransformerBlock{.heads = 4, .norm_first = true}, x);
  x = g.add("block2", TransformerBlock{.heads = 4, .norm_first = true}, x);
  auto logits = g.add("logits", Dense{.units = 2}, g.add("pool", GlobalAveragePool{}, x));

  Trainer trainer(g.build({logits}),
                  {.loss = CrossEntropy{}, .updater = AdamW{5e-3}, .schedule = OneCycle{}});
  trainer.fit(make_sequences(2000, Random(1)), {.epochs = 5});

  const auto metrics =
      evaluate_classification(Model(trainer.graph()), make_sequences(500, Random(2)));
  std::cout << metrics.report() << "area under the ROC curve: " << metrics.roc_area() << '\n';
  return metrics.accuracy() > 0.9 ? 0 : 1;
}
