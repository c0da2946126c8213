// GPT-2, and Llama with its relatives.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "weft/graph/editing/text_models.h"
#include "weft/graph/vertices/attention.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/serialization/huggingface/families.h"

namespace weft::internal::hub {
namespace {

Outputs add_decoder_head(const Blueprint& plan, Assembly& net, const std::string& table,
                         std::string x) {
  x = net.named(kHiddenStates, x);
  if (plan.head == Head::CausalLm)
    return {net.named("logits", net.token_scores("lm_head", x, table,
                                                 plan.config.get("tie_word_embeddings", true)))};
  net.ignore("lm_head.weight");
  if (plan.head == Head::None) return {x};
  if (plan.head != Head::Sequences) plan.refuse_head();
  x = net.add("last_token", LastTimeStep{},
              {net.add("masked", Masked{}, {x, net.sequence(kMaskInput)})});
  return {net.named("logits", net.dense("score", x))};
}

/// Llama 3 slows the turns that took longer than its first context, and blends the next ones.
double llama3_slowing(const JsonFields& scaling, double frequency) {
  const double turns =
      frequency * scaling.get<double>("original_max_position_embeddings") / (2 * std::numbers::pi);
  const auto low = scaling.get<double>("low_freq_factor");
  const double kept =
      std::clamp((turns - low) / (scaling.get<double>("high_freq_factor") - low), 0.0, 1.0);
  return kept + (1 - kept) / scaling.get<double>("factor");
}

Rotary read_rotary(const JsonFields& config) {
  constexpr int64_t kMostHeadSize = 4096;
  Rotary rotary = {config.has("head_dim")
                       ? config.count("head_dim", kMostHeadSize)
                       : std::min(config.count("hidden_size") / config.count("num_attention_heads"),
                                  kMostHeadSize),
                   config.get("rope_theta", 10000.0)};
  config.require_usual("partial_rotary_factor", "1");
  const char* const key = config.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
  if (!config.has(key)) return rotary;
  const JsonFields scaling = config.part(key);
  scaling.require_usual("partial_rotary_factor", "1");
  rotary.base = scaling.get("rope_theta", rotary.base);
  const std::string type = scaling.text("rope_type", scaling.text("type", "default"));
  if (type == "default") return rotary;
  if (type != "linear" && type != "llama3")
    throw Unsupported("'", key, "' is of the type '", type, "', which weft does not implement");
  for (int64_t i = 0; i < rotary.head_size; i += 2) {
    const double usual =
        std::pow(rotary.base, -static_cast<double>(i) / static_cast<double>(rotary.head_size));
    rotary.frequencies.push_back(usual * (type == "linear" ? 1 / scaling.get<double>("factor")
                                                           : llama3_slowing(scaling, usual)));
  }
  return rotary;
}

std::optional<int64_t> read_window(const JsonFields& config, int64_t layer) {
  const std::string family = config.text("model_type");
  const auto kinds = config.get<std::vector<std::string>>("layer_types", {});
  const bool slides =
      family == "qwen2"
          ? config.get("use_sliding_window", false) &&
                (layer < std::ssize(kinds) ? kinds[layer] == "sliding_attention"
                                           : layer >= config.get<int64_t>("max_window_layers", 28))
          : family == "mistral";
  if (family == "mistral" && !kinds.empty()) config.refuse("layer_types");
  if (!slides || config.json().value("sliding_window", nlohmann::json(1)).is_null())
    return std::nullopt;
  return config.get<int64_t>("sliding_window", 4096);
}

}  // namespace

Outputs build_gpt2(const Blueprint& plan, Assembly& net) {
  const JsonFields& config = plan.config;
  config.require_usual("add_cross_attention", "false");
  const int64_t width = config.count("n_embd");
  const int64_t heads = config.count("n_head");
  const double epsilon = config.get("layer_norm_epsilon", 1e-5);
  const double dropout = config.get("resid_pdrop", 0.1);
  const double scale = config.get("scale_attn_weights", true)
                           ? std::sqrt(static_cast<double>(heads) / static_cast<double>(width))
                           : 1;

  const std::string table = net.embedding(plan.body + "wte", net.sequence(kTokensInput));
  std::string x = net.dropout(plan.body + "drop", config.get("embd_pdrop", 0.1),
                              net.learned_positions(plan.body + "wpe", table));
  for (int64_t i = 0; i < plan.layers("n_layer"); ++i) {
    const std::string at = join_text(plan.body, "h.", i, '.');
    std::string y =
        net.transposed_dense(at + "attn.c_attn", net.layer_norm(at + "ln_1", x, epsilon));
    const auto third = [&](const char* name, int64_t index) {
      return net.add(at + name, Subset{index * width, (index + 1) * width}, {y});
    };
    const Attention attention = {.heads = heads,
                                 .causal = true,
                                 .dropout = config.get("attn_pdrop", 0.1),
                                 .scale = config.get("scale_attn_by_inverse_layer_idx", false)
                                              ? scale / static_cast<double>(i + 1)
                                              : scale};
    y = net.add(at + "attended", attention,
                {third("queries", 0), third("keys", 1), third("values", 2)});
    x = net.sum(at + "attention_sum", {net.dropout(at + "attention_dropout", dropout,
                                                   net.transposed_dense(at + "attn.c_proj", y)),
                                       x});
    y = net.transposed_dense(at + "mlp.c_fc", net.layer_norm(at + "ln_2", x, epsilon),
                             plan.activation("activation_function", "gelu_new"));
    x = net.sum(
        at + "sum",
        {net.dropout(at + "dropout", dropout, net.transposed_dense(at + "mlp.c_proj", y)), x});
  }
  for (const char* mask : {"h.*.attn.bias", "h.*.attn.masked_bias"}) net.ignore(mask);
  return add_decoder_head(plan, net, table, net.layer_norm(plan.body + "ln_f", x, epsilon));
}

Outputs build_llama(const Blueprint& plan, Assembly& net) {
  const JsonFields& config = plan.config;
  const Rotary rotary = read_rotary(config);
  const auto normalize = [&](const std::string& name, const std::string& x) {
    net.take(name + ".weight", 1);
    return net.add(name, RmsNorm{config.get("rms_norm_eps", 1e-6)}, {x});
  };
  const std::string table = net.embedding(plan.body + "embed_tokens", net.sequence(kTokensInput));
  const std::string positions = net.add(plan.body + "positions", Positions{}, {kTokensInput});
  std::string x = table;
  for (int64_t i = 0; i < plan.layers("num_hidden_layers"); ++i) {
    const std::string at = join_text(plan.body, "layers.", i, '.');
    std::string y = normalize(at + "input_layernorm", x);
    y = net.add(
        at + "attended",
        Attention{config.count("num_attention_heads"), true, config.get("attention_dropout", 0.0),
                  read_window(config, i)},
        {net.add(at + "queries", rotary, {net.dense(at + "self_attn.q_proj", y), positions}),
         net.add(at + "keys", rotary, {net.dense(at + "self_attn.k_proj", y), positions}),
         net.dense(at + "self_attn.v_proj", y)});
    x = net.sum(at + "attention_sum", {net.dense(at + "self_attn.o_proj", y), x});
    y = normalize(at + "post_attention_layernorm", x);
    y = net.add(at + "gated", ElementWiseVertex{ElementWiseVertex::Op::Product},
                {net.dense(at + "mlp.gate_proj", y, plan.activation("hidden_act", "silu")),
                 net.dense(at + "mlp.up_proj", y)});
    x = net.sum(at + "sum", {net.dense(at + "mlp.down_proj", y), x});
  }
  net.ignore("*rotary_emb.inv_freq");
  return add_decoder_head(plan, net, table, normalize(plan.body + "norm", x));
}

}  // namespace weft::internal::hub
