// The builders of the model families, from config.json. A new one is also listed in folder.cc.
#pragma once

#include <string>
#include <vector>

#include "weft/serialization/huggingface/assembly.h"

namespace weft::internal::hub {

/// What follows the body, by the end of the name in "architectures".
enum class Head : uint8_t { None, CausalLm, MaskedLm, Sequences, Tokens, Answers, Images };

struct Blueprint {
  JsonFields config;
  Head head = Head::None;
  /// What the names of the body's modules start with, such as "bert.". Empty without a head.
  std::string body;

  /// The function that `key` names.
  Activation activation(std::string_view key, const std::string& usual) const;
  int64_t layers(std::string_view key) const { return config.count(key, 1000); }
  [[noreturn]] void refuse_head() const { config.refuse("architectures"); }
};

using Outputs = std::vector<std::string>;

Outputs build_bert(const Blueprint& plan, Assembly& net);
Outputs build_roberta(const Blueprint& plan, Assembly& net);
Outputs build_distilbert(const Blueprint& plan, Assembly& net);
Outputs build_gpt2(const Blueprint& plan, Assembly& net);
/// Also Mistral and Qwen2.
Outputs build_llama(const Blueprint& plan, Assembly& net);
Outputs build_resnet(const Blueprint& plan, Assembly& net);
Outputs build_vit(const Blueprint& plan, Assembly& net);

}  // namespace weft::internal::hub
