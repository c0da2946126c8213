// An encoder and a decoder that learn to reverse words of 2 to 6 letters.
#include <algorithm>
#include <iostream>
#include <vector>

#include <weft/weft.h>

using namespace weft;

namespace {

using Word = std::vector<int64_t>;
/// The letters are 1 to 7. This starts and ends a word.
constexpr int64_t kEdge = 0;

Word random_word(uint64_t seed) {
  const auto length = static_cast<int64_t>(2 + seed % 5);
  return Tensor(random_integers({length}, Random(seed), 1, 8)).to_vector<int64_t>();
}

Tensor tokens(const Word& word) { return Tensor::of({std::ssize(word)}, word); }

std::string embed(GraphBuilder& g, const std::string& name) {
  auto letters = g.input(name, {"batch", name}, DType::I64);
  auto mask = g.input(name + "_mask", {"batch", name}, DType::Bool);
  return g.add(name + "_vectors", Embedding{8, 16},
               g.add(name + "_masked", Masked{}, letters, mask));
}

/// Writes the likeliest letter, again and again.
Word translate(Trainer& trainer, const Word& word) {
  for (Word written = {kEdge};;) {
    const Tensor source = tokens(word).reshape({1, -1});
    const Tensor target = tokens(written).reshape({1, -1});
    const NamedTensors scores = trainer.predict({{"source", source},
                                                 {"source_mask", source * 0 + 1},
                                                 {"target", target},
                                                 {"target_mask", target * 0 + 1}});
    const int64_t next = argmax(scores.at("logits"), -1).to_vector<int64_t>().back();
    if (next == kEdge || written.size() > 10) return {written.begin() + 1, written.end()};
    written.push_back(next);
  }
}

}  // namespace

int main() {
  SequenceDataset data({{.mask = "source_mask", .sequence = "source"},
                        {.mask = "target_mask", .sequence = "target"}});
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    const Word word = random_word(seed);
    Word answer(word.size() + 2, kEdge);
    std::ranges::reverse_copy(word, answer.begin() + 1);
    const Tensor all = tokens(answer);
    const int64_t steps = std::ssize(answer) - 1;
    data.add({{"source", tokens(word)}, {"target", all.rows(0, steps)}}, all.rows(1, steps + 1));
  }

  GraphBuilder g;
  g.add("encoder", Gru{64}, embed(g, "source"));
  auto decoder = g.add("decoder", Gru{64}, embed(g, "target"), "encoder:hidden_states");
  Trainer trainer(g.build({g.add("logits", Dense{8}, decoder)}),
                  {.loss = CrossEntropy{}, .updater = Adam{1e-2}});
  trainer.fit(data, {.epochs = 8, .progress = false});
  trainer.set_learning_rate(1e-3);
  trainer.fit(data, {.epochs = 2, .progress = false});

  int right = 0;
  for (uint64_t seed = 5000; seed < 5100; ++seed) {
    const Word word = random_word(seed);
    right += translate(trainer, word) == Word(word.rbegin(), word.rend()) ? 1 : 0;
  }
  std::cout << right << " of 100 new words reversed\n";
  return right >= 90 ? 0 : 1;
}
