// Embeds two sentences, and has a language model answer a question.
//
// It works in the current folder, which holds the two models. docs/text.md shows how to get them.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

int main() {
  const tasks::TextModel encoder(load("all-MiniLM-L6-v2"));
  const Tensor vectors = encoder.run({"The loom is old.", "It is an aged weaving frame."});
  std::cout << describe(vectors) << '\n';

  tasks::Generator generator(load("SmolLM2-135M-Instruct"));
  const auto show = [](std::string_view piece) {
    return (std::cout << piece << std::flush).good();
  };
  generator.generate("What is the capital of France?", {.max_tokens = 40, .on_text = show});
}
