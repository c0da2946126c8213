#include "tests/support/text_models.h"

#include "weft/weft.h"

namespace weft::test {
namespace {

constexpr int64_t kTokens = 259;

std::string tokens_input(GraphBuilder& g, const char* name = "input_ids") {
  return g.input(name, {"batch", "time"}, DType::I64);
}

Metadata generating(const std::string& chat_template) {
  return {.text = TextPreprocessing{.tokenizer = byte_tokenizer(),
                                    .max_tokens = 40,
                                    .chat_template = chat_template,
                                    .generates = true,
                                    .stop_tokens = {kEndToken}}};
}

}  // namespace

std::string byte_tokenizer() {
  std::string vocabulary;
  for (int byte = 0; byte < 256; ++byte) {
    constexpr std::string_view kDigits = "0123456789ABCDEF";
    const bool is_letter = byte == 'a' || byte == 'b';
    vocabulary += is_letter ? join_text('"', static_cast<char>(byte))
                            : join_text("\"<0x", kDigits[byte / 16], kDigits[byte % 16], '>');
    vocabulary += join_text("\":", byte, ',');
  }
  return R"({"added_tokens":[{"id":257,"content":"<end>","special":true},{"id":258,"content":"<user>","special":true}],)"
         R"("decoder":{"type":"ByteFallback"},"model":{"type":"BPE","byte_fallback":true,"merges":["a b"],"vocab":{)" +
         vocabulary + R"("ab":256}}})";
}

ComputationGraph reciting_model(const std::string& text, const std::string& chat_template) {
  GraphBuilder g;
  ComputationGraph graph = g.build({g.add("logits", Embedding{kTokens, kTokens}, tokens_input(g))},
                                   {.metadata = generating(chat_template)});
  NdArray<float> scores(Tensor::zeros(DType::F32, {kTokens, kTokens}));
  for (int64_t token = 0; token < kTokens; ++token) {
    const size_t next = token < 256 ? text.find(static_cast<char>(token)) + 1 : 0;
    scores(token, next == text.size() ? kEndToken : static_cast<uint8_t>(text[next])) = 100;
  }
  graph.set_weight("logits.weight", scores);
  return graph;
}

ComputationGraph random_decoder() {
  GraphBuilder g;
  const std::string tokens = tokens_input(g);
  const std::string positions = g.add("positions", Positions{}, tokens);
  const std::string x = g.add("norm", RmsNorm{}, g.add("table", Embedding{kTokens, 32}, tokens));
  const auto project = [&](const std::string& name, int64_t units) {
    return g.add(name, Dense{.units = units, .initializer = Initializer::normal(0, 0.3)}, x);
  };
  const std::string attended =
      g.add("attended", Attention{.heads = 4, .causal = true},
            g.add("queries", Rotary{8}, project("q", 32), positions),
            g.add("keys", Rotary{8}, project("k", 16), positions), project("v", 16));
  const std::string states =
      g.add("last_hidden_state", ElementWiseVertex{ElementWiseVertex::Op::Add}, x, attended);
  return g.build({g.add("logits", Dense{kTokens}, states)}, {.metadata = generating(kPlainChat)});
}

ComputationGraph counting_encoder() {
  GraphBuilder g;
  ComputationGraph graph = g.build(
      {g.add("last_hidden_state", Embedding{kTokens, 2}, tokens_input(g))},
      {.metadata =
           Metadata{.text = TextPreprocessing{.tokenizer = byte_tokenizer(), .max_tokens = 8}}});
  NdArray<float> rows(Tensor::full(DType::F32, {kTokens, 2}, 1));
  for (int64_t token = 0; token < kTokens; ++token) rows(token, 0) = static_cast<float>(token);
  graph.set_weight("last_hidden_state.weight", rows);
  return graph;
}

}  // namespace weft::test
