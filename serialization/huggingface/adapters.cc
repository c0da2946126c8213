#include "weft/serialization/huggingface/adapters.h"

#include <cmath>
#include <ostream>

#include "weft/graph/adapters.h"
#include "weft/graph/editing/lora.h"
#include "weft/graph/editing/text_models.h"
#include "weft/serialization/huggingface/preprocessing.h"
#include "weft/serialization/io/safetensors_file.h"
#include "weft/serialization/io/whole_file.h"

namespace weft {
namespace {

using namespace internal;

constexpr std::string_view kPeftPrefix = "base_model.model.";
constexpr const char* kPeftConfig = "adapter_config.json";
constexpr const char* kPeftWeights = "adapter_model.safetensors";

std::string_view without_ending(std::string_view name, std::string_view ending) {
  return name.ends_with(ending) ? name.substr(0, name.size() - ending.size()) : name;
}

LoraOptions read_lora_options(const JsonFields& config) {
  if (config.text("peft_type") != "LORA") config.refuse("peft_type");
  for (const char* key : {"use_dora", "lora_bias", "use_qalora"})
    config.require_usual(key, "false");
  for (const char* key : {"alpha_pattern", "rank_pattern"}) config.require_usual(key, "{}");
  for (const char* key :
       {"layer_replication", "alora_invocation_tokens", "target_parameters", "arrow_config"})
    config.require_usual(key, "[]");
  // The other ways to start also change the model's own weights.
  if (const nlohmann::json start = config.json().value("init_lora_weights", nlohmann::json(true));
      !start.is_boolean() && start != "gaussian" && start != "eva" && start != "orthogonal")
    config.refuse("init_lora_weights");
  const int64_t rank = config.count("r", 4096);
  return {.patterns = {},
          .rank = rank,
          .alpha = config.get<double>("lora_alpha") *
                   (config.get("use_rslora", false) ? std::sqrt(rank) : 1)};
}

int64_t rank_of(const GraphData& graph, const std::string& adapter) {
  return graph.weights.at(down_weight(adapter)).tensor.shape()[0];
}

}  // namespace

ComputationGraph load_adapter(const ComputationGraph& model, const std::filesystem::path& folder) {
  const NamedTensors tensors = read_safetensors(folder / kPeftWeights);
  LoraOptions options = hub::with_settings(folder / kPeftConfig, read_lora_options);
  NamedTensors weights;
  for (const auto& [key, tensor] : tensors) {
    const std::string name = key.substr(key.starts_with(kPeftPrefix) ? kPeftPrefix.size() : 0);
    const std::string module(
        without_ending(without_ending(name, ".lora_A.weight"), ".lora_B.weight"));
    const bool is_down = name.ends_with(".lora_A.weight");
    if (is_down) options.patterns.push_back(module + ".weight");
    // Any other tensor is a module that was trained whole.
    weights.set(module == name ? name : (is_down ? down_weight : up_weight)(module + ".weight"),
                tensor);
  }
  return with_context([&] { return folder; },
                      [&] {
                        ComputationGraph adapted = add_lora(model, options);
                        for (const std::string& product : options.patterns)
                          weights.at(up_weight(product));
                        adapted.set_weights(weights);
                        for (const auto& [name, tensor] : weights) adapted.unfreeze(name);
                        return adapted;
                      });
}

void require_savable_adapter(const ComputationGraph& model) {
  const GraphData& graph = model.data();
  if (graph.adapters.empty())
    throw InvalidArgument("the model has no adapters; `.lora_rank` gives it some");
  const auto& [first, scale] = *graph.adapters.begin();
  for (const auto& [name, factor] : graph.adapters) {
    if (!name.ends_with(".weight"))
      throw Unsupported("the adapter of '", name, "' belongs to no module of transformers");
    if (factor != scale || rank_of(graph, name) != rank_of(graph, first))
      throw Unsupported("the adapters of '", first, "' and '", name, "' differ in rank or scale");
  }
  for (const std::string& name : trained_parameters(graph)) {
    if (!name.ends_with(down_weight("")) && !name.ends_with(up_weight("")))
      throw Unsupported("the model also trains '", name, "', which an adapter's folder would lack");
  }
}

void save_adapter(const ComputationGraph& model, const std::filesystem::path& folder) {
  require_savable_adapter(model);
  const GraphData& graph = model.data();
  NamedTensors tensors;
  std::vector<std::string> modules;
  for (const auto& [name, factor] : graph.adapters) {
    const std::string& module = modules.emplace_back(without_ending(name, ".weight"));
    tensors.set(join_text(kPeftPrefix, module, ".lora_A.weight"), model.weight(down_weight(name)));
    tensors.set(join_text(kPeftPrefix, module, ".lora_B.weight"), model.weight(up_weight(name)));
  }
  const auto& [first, scale] = *graph.adapters.begin();
  const int64_t rank = rank_of(graph, first);
  const nlohmann::json config = {
      {"peft_type", "LORA"},
      {"task_type", is_language_model(model) ? "CAUSAL_LM" : nlohmann::json()},
      {"r", rank},
      {"lora_alpha", scale * static_cast<double>(rank)},
      {"target_modules", modules},
      {"bias", "none"},
      {"fan_in_fan_out", graph.weights.contains("transformer.wte.weight")}};
  if (std::error_code error; !std::filesystem::create_directories(folder, error) && error)
    throw IoError(folder, ": cannot make the folder: ", error.message());
  write_safetensors(tensors, folder / kPeftWeights, {{"format", "pt"}});
  write_whole_file(folder / kPeftConfig, [&](std::ostream& out) { out << config.dump(2) << '\n'; });
}

}  // namespace weft
