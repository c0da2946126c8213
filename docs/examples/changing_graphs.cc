// A loop that the data ends, and a decoder that takes one step at a time.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

/// Halves a vector until it is small, and gives the elements that are then positive.
struct Shrink {
  static constexpr std::string_view kType = "Shrink";

  static Value build(VertexContext&, Value x) {
    const auto is_large = [](Value y) { return max(abs(y)) > 1; };
    const auto halve = [&](Value /*round*/, const std::vector<Value>& carried) {
      return LoopRound{.goes_on = is_large(carried[0] / 2), .carried = {carried[0] / 2}};
    };
    const Value small = while_loop(100, is_large(x), {x}, halve)[0];
    return compress(small, small > 0, 0);
  }
};

int main() {
  GraphBuilder shrinking;
  const Model shrink(shrinking.build({shrinking.add("y", Shrink{}, shrinking.input("x", {"n"}))}));
  const Tensor kept = shrink.run(Tensor::of<float>({3}, {6, -1, 2}));
  std::cout << join_text(kept.to_vector<float>()) << '\n';

  GraphBuilder g;
  auto x = g.add("embed", Embedding{50, 16}, g.input("tokens", {"batch", "time"}, DType::I64));
  x = g.add("block", TransformerBlock{.heads = 2, .causal = true},
            g.add("at", PositionalEncoding{}, x));
  const Model decoder(g.build({g.add("logits", Dense{.units = 50}, x)}));

  Runner runner(decoder);
  runner.step(Tensor::of<int64_t>({1, 3}, {7, 1, 4}));                  // The prompt.
  const Tensor logits = runner.step(Tensor::of<int64_t>({1, 1}, {9}));  // One more token.
  std::cout << describe(logits) << '\n';
  return kept.to_vector<float>() == std::vector{0.75F, 0.25F} ? 0 : 1;
}
