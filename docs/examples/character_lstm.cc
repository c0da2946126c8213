// An LSTM learns a text by heart, in pieces of 20 characters, and then recites it one at a time.
#include <algorithm>
#include <iostream>

#include <weft/weft.h>

using namespace weft;

int main() {
  const std::string text =
      "the warp runs the length of the loom, and the weft crosses it, over one thread and under "
      "the next.";
  const std::vector<int64_t> codes(text.begin(), text.end());
  const int64_t length = std::ssize(codes) - 1;
  const Tensor inputs = Tensor::of({1, length}, std::span(codes).first(length));
  const Tensor next_characters = Tensor::of({1, length}, std::span(codes).last(length));

  GraphBuilder g;
  auto x = g.input("characters", {"batch", "time"}, DType::I64);
  x = g.add("lstm", Lstm{.units = 64}, g.add("embedding", Embedding{.count = 128, .units = 16}, x));
  const ComputationGraph graph = g.build({g.add("logits", Dense{.units = 128}, x)});

  Trainer trainer(graph, {.loss = CrossEntropy{}, .updater = Adam{1e-2}, .truncate = 20});
  trainer.fit(Dataset(inputs, next_characters), {.epochs = 100, .progress = false});

  Runner runner{Model(trainer.graph())};
  std::string recited = text.substr(0, 1);
  while (recited.size() < text.size()) {
    const Tensor logits = runner.step(Tensor::of<int64_t>({1, 1}, {recited.back()}));
    const std::span<const float> scores = logits.values<float>();
    recited += static_cast<char>(std::ranges::max_element(scores) - scores.begin());
  }
  std::cout << recited << '\n';
  return recited == text ? 0 : 1;
}
