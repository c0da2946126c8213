// BERT and its relatives, which differ in their names, their positions and their heads.
#include "weft/graph/editing/text_models.h"
#include "weft/graph/vertices/attention.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/serialization/huggingface/families.h"

namespace weft::internal::hub {
namespace {

/// The names are those of the modules within a layer.
struct EncoderLayer {
  std::string query, key, value, mixing, first_norm, widening, narrowing, second_norm;
  Attention attention;
  Activation activation = Activation::Gelu;
  double epsilon = 0;
  double mixing_dropout = 0;
  double dropout = 0;
};

std::string add_encoder_layer(Assembly& net, const EncoderLayer& layer, const std::string& at,
                              std::string x) {
  const std::string attended =
      net.add(at + "attended", layer.attention,
              {net.dense(at + layer.query, x), net.dense(at + layer.key, x),
               net.dense(at + layer.value, x), kMaskInput});
  std::string y = net.dropout(at + "attention_dropout", layer.mixing_dropout,
                              net.dense(at + layer.mixing, attended));
  x = net.layer_norm(at + layer.first_norm, net.sum(at + "attention_sum", {y, x}), layer.epsilon);
  y = net.dense(at + layer.narrowing, net.dense(at + layer.widening, x, layer.activation));
  return net.layer_norm(at + layer.second_norm,
                        net.sum(at + "sum", {net.dropout(at + "dropout", layer.dropout, y), x}),
                        layer.epsilon);
}

/// `x` is the sum of the embeddings.
std::string add_encoder(const Blueprint& plan, Assembly& net, const EncoderLayer& layer,
                        std::string_view stack, int64_t count, std::string x) {
  for (const char* key : {"is_decoder", "add_cross_attention"})
    plan.config.require_usual(key, "false");
  plan.config.require_usual("position_embedding_type", R"("absolute")");
  x = net.layer_norm(plan.body + "embeddings.LayerNorm", x, layer.epsilon);
  x = net.dropout(plan.body + "embeddings.dropout", layer.dropout, x);
  for (int64_t i = 0; i < count; ++i)
    x = add_encoder_layer(net, layer, join_text(plan.body, stack, ".layer.", i, '.'), x);
  net.ignore("embeddings.*_ids");
  return net.named(kHiddenStates, x);
}

EncoderLayer bert_layer(const Blueprint& plan) {
  const JsonFields& config = plan.config;
  const double dropout = config.get("hidden_dropout_prob", 0.1);
  return {"attention.self.query",
          "attention.self.key",
          "attention.self.value",
          "attention.output.dense",
          "attention.output.LayerNorm",
          "intermediate.dense",
          "output.dense",
          "output.LayerNorm",
          {.heads = config.count("num_attention_heads"),
           .dropout = config.get("attention_probs_dropout_prob", 0.1)},
          plan.activation("hidden_act", "gelu"),
          config.get("layer_norm_eps", 1e-12),
          dropout,
          dropout};
}

std::string words_of(const Blueprint& plan) { return plan.body + "embeddings.word_embeddings"; }

std::string embed_words(const Blueprint& plan, Assembly& net) {
  for (const char* name : {kTokensInput, kMaskInput}) net.sequence(name);
  return net.embedding(words_of(plan), kTokensInput);
}

std::string classify(const Blueprint& plan, Assembly& net, const std::string& name,
                     const std::string& x, double usual_dropout) {
  const double rate = plan.config.get("classifier_dropout", usual_dropout);
  return net.named("logits", net.dense(name, net.dropout("dropout", rate, x)));
}

/// `bias` may be the only name under which the checkpoint has the layer's bias.
std::string score_words(const Blueprint& plan, Assembly& net, const std::string& name,
                        const std::string& bias, const std::string& x) {
  if (net.has(bias)) net.move(bias, name + ".bias", 1);
  return net.named("logits", net.token_scores(name, x, words_of(plan),
                                              plan.config.get("tie_word_embeddings", true)));
}

/// The heads that all have in common.
Outputs add_usual_head(const Blueprint& plan, Assembly& net, double dropout) {
  for (const char* unused : {"pooler.*", "cls.*", "lm_head.*", "vocab_*"}) net.ignore(unused);
  if (plan.head == Head::None) return {kHiddenStates};
  if (plan.head == Head::Tokens) return {classify(plan, net, "classifier", kHiddenStates, dropout)};
  if (plan.head != Head::Answers) plan.refuse_head();
  const std::string both = net.dense("qa_outputs", kHiddenStates);
  Outputs outputs;
  for (int64_t i = 0; const std::string name : {"start", "end"}) {
    outputs.push_back(
        net.add(name + "_logits", Reshape{{0, 0}}, {net.add(name, Subset{i, i + 1}, {both})}));
    ++i;
  }
  return outputs;
}

}  // namespace

Outputs build_bert(const Blueprint& plan, Assembly& net) {
  const EncoderLayer layer = bert_layer(plan);
  const std::string at = plan.body + "embeddings.";
  std::string x = embed_words(plan, net);
  x = net.sum(at + "sum",
              {x, net.embedding(at + "token_type_embeddings", net.sequence(kTypesInput))});
  x = add_encoder(plan, net, layer, "encoder", plan.layers("num_hidden_layers"),
                  net.learned_positions(at + "position_embeddings", x));
  if (plan.head == Head::Sequences) {
    x = net.dense(plan.body + "pooler.dense", net.first_step("first_token", x), Activation::Tanh);
    return {classify(plan, net, "classifier", x, layer.dropout)};
  }
  if (plan.head != Head::MaskedLm) return add_usual_head(plan, net, layer.dropout);
  for (const char* unused : {"pooler.*", "cls.seq_relationship.*"}) net.ignore(unused);
  x = net.dense("cls.predictions.transform.dense", x, layer.activation);
  x = net.layer_norm("cls.predictions.transform.LayerNorm", x, layer.epsilon);
  return {score_words(plan, net, "cls.predictions.decoder", "cls.predictions.bias", x)};
}

Outputs build_roberta(const Blueprint& plan, Assembly& net) {
  const EncoderLayer layer = bert_layer(plan);
  const std::string at = plan.body + "embeddings.";
  std::string x = embed_words(plan, net);
  // Its tokenizer gives no types, so all tokens have the first.
  const std::string types =
      net.add(at + "types", ElementWiseVertex{ElementWiseVertex::Op::Subtract},
              {kTokensInput, kTokensInput});
  const std::string positions = net.add(
      at + "positions", Positions{plan.config.get<int64_t>("pad_token_id", 1)}, {kTokensInput});
  x = net.sum(at + "sum", {x, net.embedding(at + "token_type_embeddings", types),
                           net.embedding(at + "position_embeddings", positions)});
  x = add_encoder(plan, net, layer, "encoder", plan.layers("num_hidden_layers"), x);
  net.ignore("pooler.*");
  if (plan.head == Head::Sequences) {
    x = net.dropout("classifier.dropout", plan.config.get("classifier_dropout", layer.dropout),
                    net.first_step("first_token", x));
    return {classify(plan, net, "classifier.out_proj",
                     net.dense("classifier.dense", x, Activation::Tanh), layer.dropout)};
  }
  if (plan.head != Head::MaskedLm) return add_usual_head(plan, net, layer.dropout);
  x = net.layer_norm("lm_head.layer_norm", net.dense("lm_head.dense", x, Activation::Gelu),
                     layer.epsilon);
  return {score_words(plan, net, "lm_head.decoder", "lm_head.bias", x)};
}

Outputs build_distilbert(const Blueprint& plan, Assembly& net) {
  const JsonFields& config = plan.config;
  const EncoderLayer layer = {
      "attention.q_lin",
      "attention.k_lin",
      "attention.v_lin",
      "attention.out_lin",
      "sa_layer_norm",
      "ffn.lin1",
      "ffn.lin2",
      "output_layer_norm",
      {.heads = config.count("n_heads"), .dropout = config.get("attention_dropout", 0.1)},
      plan.activation("activation", "gelu"),
      1e-12,
      0,
      config.get("dropout", 0.1)};
  std::string x =
      net.learned_positions(plan.body + "embeddings.position_embeddings", embed_words(plan, net));
  x = add_encoder(plan, net, layer, "transformer", plan.layers("n_layers"), x);
  if (plan.head == Head::Sequences) {
    x = net.dense("pre_classifier", net.first_step("first_token", x), Activation::Relu);
    return {classify(plan, net, "classifier", x, config.get("seq_classif_dropout", 0.2))};
  }
  if (plan.head != Head::MaskedLm) return add_usual_head(plan, net, layer.dropout);
  x = net.layer_norm("vocab_layer_norm", net.dense("vocab_transform", x, layer.activation),
                     layer.epsilon);
  return {score_words(plan, net, "vocab_projector", "vocab_projector.bias", x)};
}

}  // namespace weft::internal::hub
