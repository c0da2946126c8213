#include <algorithm>

#include "weft/serialization/huggingface/preprocessing.h"

namespace weft::internal::hub {
namespace {

namespace fs = std::filesystem;

void limit_tokens(TextPreprocessing& text, double most) {
  // Files say 1e30 for no limit.
  if (most >= 1 && most < 1e9 &&
      (text.max_tokens == 0 || most < static_cast<double>(text.max_tokens)))
    text.max_tokens = static_cast<int64_t>(most);
}

void read_special_tokens(const JsonFields& settings, TextPreprocessing& text) {
  for (const auto& [key, token] : {std::pair("bos_token", &text.bos_token),
                                   {"eos_token", &text.eos_token},
                                   {"pad_token", &text.pad_token},
                                   {"unk_token", &text.unk_token}}) {
    if (settings.has(key))
      *token =
          settings.at(key).is_object() ? settings.part(key).text("content") : settings.text(key);
  }
}

std::string read_chat_template(const JsonFields& settings) {
  if (!settings.has("chat_template") || !settings.at("chat_template").is_array())
    return settings.text("chat_template", "");
  for (const JsonFields& entry : settings.parts("chat_template")) {
    if (entry.text("name") == "default") return entry.text("template");
  }
  return {};
}

void read_stop_tokens(const JsonFields& settings, TextPreprocessing& text) {
  if (!settings.has("eos_token_id")) return;
  text.stop_tokens = settings.at("eos_token_id").is_array()
                         ? settings.get<std::vector<int64_t>>("eos_token_id")
                         : std::vector{settings.get<int64_t>("eos_token_id")};
}

void read_sampling(const JsonFields& settings, TextPreprocessing& text) {
  for (const char* key : {"num_beams", "typical_p", "guidance_scale"})
    settings.require_usual(key, "1");
  for (const char* key : {"no_repeat_ngram_size", "min_length", "min_new_tokens", "min_p",
                          "epsilon_cutoff", "eta_cutoff", "penalty_alpha"})
    settings.require_usual(key, "0");
  for (const char* key : {"bad_words_ids", "suppress_tokens", "begin_suppress_tokens",
                          "sequence_bias", "stop_strings", "forced_bos_token_id",
                          "forced_eos_token_id", "exponential_decay_length_penalty"})
    settings.require_usual(key, "[]");
  read_stop_tokens(settings, text);
  text.repetition_penalty = settings.get("repetition_penalty", 1.0);
  if (!settings.get("do_sample", false)) return;
  text.temperature = settings.get("temperature", 1.0);
  text.top_k = settings.get<int64_t>("top_k", 50);
  text.top_p = settings.get("top_p", 1.0);
}

std::string read_pooling(const JsonFields& settings) {
  constexpr const char* kModes[][3] = {{"mean", "mean", "mean_tokens"},
                                       {"first", "cls", "cls_token"},
                                       {"max", "max", "max_tokens"},
                                       {"last", "lasttoken", "lasttoken"}};
  for (const char* key : {"pooling_mode_mean_sqrt_len_tokens", "pooling_mode_weightedmean_tokens"})
    settings.require_usual(key, "false");
  std::vector<std::string> modes;
  for (const auto* mode : kModes) {
    if (settings.has("pooling_mode") ? settings.at("pooling_mode") == mode[1]
                                     : settings.get(join_text("pooling_mode_", mode[2]), false))
      modes.emplace_back(mode[0]);
  }
  if (modes.size() != 1 && settings.has("pooling_mode")) settings.refuse("pooling_mode");
  if (modes.size() != 1)
    throw Unsupported("it sets ", modes.size(),
                      " of 'pooling_mode_*', and weft implements one at a time");
  return modes[0];
}

SentenceLayer read_sentence_layer(const fs::path& folder) {
  return with_settings(folder / "config.json", [&](const JsonFields& settings) {
    const std::string activation = settings.text("activation_function", ".Tanh");
    if (!activation.ends_with(".Tanh") && !activation.ends_with(".Identity"))
      settings.refuse("activation_function");
    return SentenceLayer{folder, activation.ends_with(".Tanh")};
  });
}

}  // namespace

TextPreprocessing read_text_settings(const fs::path& folder, bool generates) {
  TextPreprocessing text = {.generates = generates};
  with_settings(folder / "config.json", [&](const JsonFields& config) {
    const bool counts_from_padding = config.text("model_type", "").ends_with("roberta") ||
                                     config.text("model_type", "") == "mpnet";
    limit_tokens(text, config.get("max_position_embeddings", config.get("n_positions", 0.0)) -
                           (counts_from_padding ? config.get("pad_token_id", 1.0) + 1 : 0));
    if (generates) read_stop_tokens(config, text);
  });
  with_settings(folder / "special_tokens_map.json",
                [&](const JsonFields& settings) { read_special_tokens(settings, text); });
  with_settings(folder / "tokenizer_config.json", [&](const JsonFields& settings) {
    read_special_tokens(settings, text);
    text.chat_template = read_chat_template(settings);
    // transformers generates past this length, and only cuts texts to it.
    if (!generates || text.max_tokens == 0)
      limit_tokens(text, settings.get("model_max_length", 0.0));
  });
  if (std::error_code ignored; fs::exists(folder / "chat_template.jinja", ignored))
    text.chat_template = read_settings_file(folder / "chat_template.jinja");
  if (generates)
    with_settings(folder / "generation_config.json",
                  [&](const JsonFields& settings) { read_sampling(settings, text); });
  return text;
}

std::vector<SentenceLayer> read_sentence_modules(const fs::path& folder, TextPreprocessing& text) {
  const nlohmann::json modules = read_json_if_any(folder / "modules.json", true);
  if (modules.empty()) return {};
  with_settings(folder / "sentence_bert_config.json", [&](const JsonFields& settings) {
    limit_tokens(text, settings.get("max_seq_length", 0.0));
    text.lower_case = settings.get("do_lower_case", false);
  });
  with_settings(folder / "config_sentence_transformers.json", [&](const JsonFields& settings) {
    if (settings.has("default_prompt_name"))
      text.prefix = settings.part("prompts").text(settings.text("default_prompt_name"));
    settings.require_usual("truncate_dim");
  });
  std::vector<SentenceLayer> layers;
  for (const nlohmann::json& entry : modules) {
    const JsonFields module(entry, "modules.json");
    const std::string type = module.text("type");
    const std::string path = module.text("path");
    if (path.find('/') != std::string::npos || path == "..")
      throw FormatError(folder / "modules.json", ": '", path, "' lies outside the folder");
    if (type.ends_with(".Pooling") && text.pooling.empty()) {
      with_settings(folder / path / "config.json", [&](const JsonFields& settings) {
        text.pooling = read_pooling(settings);
        if (!text.prefix.empty()) settings.require_usual("include_prompt", "true");
      });
    } else if (type.ends_with(".Dense") && !text.pooling.empty() && !text.normalizes) {
      layers.push_back(read_sentence_layer(folder / path));
    } else if (type.ends_with(".Normalize")) {
      text.normalizes = true;
    } else if (!type.ends_with(".Transformer") || !path.empty()) {
      throw Unsupported(folder / "modules.json", ": weft does not implement the module '", type,
                        "' in that place");
    }
  }
  return layers;
}

}  // namespace weft::internal::hub
