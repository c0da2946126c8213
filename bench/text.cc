// weft's side of generation.py, lora.py and embedding.py. Each finds its model as "model".
#include <algorithm>
#include <iterator>
#include <memory>

#include "bench/harness/serve.h"
#include "weft/weft.h"

namespace weft::bench {
namespace {

/// Reads "prompt", and then takes the likeliest token "count" times.
Contender generate(const NamedTensors& inputs) {
  ComputationGraph graph = load("model");
  Metadata metadata = graph.metadata();
  metadata.text->stop_tokens.clear();
  metadata.text->eos_token.clear();
  graph.set_metadata(std::move(metadata));
  const Tensor& prompt = inputs.at("prompt");
  const Tensor scores =
      Model(graph).run(prompt.reshape({1, -1})).reshape({prompt.num_elements(), -1});
  const auto generator = std::make_shared<tasks::Generator>(graph);
  return {[generator, tokens = prompt.to_vector<int64_t>(),
           count = inputs.at("count").item<int64_t>()] {
            generator->complete(tokens, {.max_tokens = count});
          },
          {{"scores", scores.rows(prompt.num_elements() - 1, prompt.num_elements()).clone()}}};
}

/// Steps on "tokens". Any further array is an adapter's first value.
Contender adapt(const NamedTensors& inputs) {
  ComputationGraph graph =
      add_lora(load("model"), {.patterns = {"*_proj"}, .rank = 8, .alpha = 16});
  for (const auto& [name, tensor] : inputs) {
    if (name.ends_with("lora_A")) graph.set_weight(name, tensor);
  }
  const auto trainer = std::make_shared<Trainer>(
      std::move(graph), TrainerOptions{.loss = CrossEntropy{}, .updater = AdamW{1e-3}});
  const auto step = [trainer, batch = Batch(inputs.at("tokens"), inputs.at("labels"))] {
    return trainer->step(batch);
  };
  return {step, {{"losses", Tensor::of<double>({3}, {step(), step(), step()})}}};
}

std::vector<std::string> lines_in(const Tensor& bytes) {
  std::vector<std::string> lines(1);
  for (const uint8_t byte : bytes.values<uint8_t>())
    byte == '\n' ? void(lines.emplace_back()) : lines.back().push_back(static_cast<char>(byte));
  return lines;
}

Contender embed(const NamedTensors& inputs) {
  const Precision precision = inputs.at("bf16").item<bool>() ? Precision::BF16 : Precision::F32;
  const auto run = [model =
                        tasks::TextModel(load("model"), {}, {.compile = {.precision = precision}}),
                    texts = lines_in(inputs.at("lines"))] { return model.run(texts); };
  return {run, {{"vectors", run()}}};
}

Contender tokenize(const NamedTensors& inputs) {
  const auto run = [tokenizer = Tokenizer::from_file("model"),
                    texts = lines_in(inputs.at("lines"))] {
    std::vector<int64_t> all;
    for (const std::string& text : texts)
      std::ranges::copy(tokenizer.encode(text), std::back_inserter(all));
    return Tensor::of({std::ssize(all)}, all);
  };
  return {run, {{"ids", run()}}};
}

}  // namespace
}  // namespace weft::bench

int main() {
  using namespace weft::bench;
  return serve(
      {{"generate", generate}, {"adapt", adapt}, {"embed", embed}, {"tokenize", tokenize}});
}
