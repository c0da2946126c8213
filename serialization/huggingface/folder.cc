#include "weft/serialization/huggingface/folder.h"

#include <algorithm>

#include "weft/core/system/log.h"
#include "weft/core/text/wording.h"
#include "weft/graph/editing/text_models.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/huggingface/adapters.h"
#include "weft/serialization/huggingface/families.h"
#include "weft/serialization/huggingface/preprocessing.h"

namespace weft::internal::hub {
namespace {

namespace fs = std::filesystem;

struct Family {
  std::string_view type;
  const char* base;
  Outputs (*build)(const Blueprint&, Assembly&);
};

constexpr Family kFamilies[] = {
    {"bert", "bert", build_bert},          {"distilbert", "distilbert", build_distilbert},
    {"roberta", "roberta", build_roberta}, {"xlm-roberta", "roberta", build_roberta},
    {"gpt2", "transformer", build_gpt2},   {"llama", "model", build_llama},
    {"mistral", "model", build_llama},     {"qwen2", "model", build_llama},
    {"resnet", "resnet", build_resnet},    {"vit", "vit", build_vit}};

const Family& find_family(const JsonFields& config) {
  const std::string type = config.text("model_type");
  std::vector<std::string> known;
  for (const Family& family : kFamilies) {
    if (family.type == type) return family;
    known.emplace_back(family.type);
  }
  throw Unsupported("weft does not implement the 'model_type' '", type, "', but only ",
                    text::list_of(known), "; it may run as ONNX");
}

std::optional<Head> find_head(const JsonFields& config) {
  using enum Head;
  const auto names = config.get<std::vector<std::string>>("architectures", {});
  if (names.empty()) return None;
  constexpr std::pair<const char*, Head> kEndings[] = {{"ForCausalLM", CausalLm},
                                                       {"LMHeadModel", CausalLm},
                                                       {"ForMaskedLM", MaskedLm},
                                                       {"ForPreTraining", MaskedLm},
                                                       {"ForSequenceClassification", Sequences},
                                                       {"ForTokenClassification", Tokens},
                                                       {"ForQuestionAnswering", Answers},
                                                       {"ForImageClassification", Images},
                                                       {"Model", None}};
  for (const auto& [ending, head] : kEndings) {
    if (names[0].ends_with(ending)) return head;
  }
  return std::nullopt;
}

std::vector<std::string> read_labels(const JsonFields& config) {
  std::vector<std::string> names;
  if (!config.has("id2label")) return names;
  const JsonFields labels = config.part("id2label");
  for (size_t i = 0; i < labels.json().size(); ++i) names.push_back(labels.text(join_text(i)));
  return names.size() > 1 ? names : std::vector<std::string>();
}

void name_classes(const Blueprint& plan, ComputationGraph& graph) {
  if (plan.head != Head::Sequences && plan.head != Head::Tokens && plan.head != Head::Images)
    return;
  Metadata metadata = graph.metadata();
  const auto& [output, type] = graph.outputs()[0];
  const std::string problem = plan.config.text("problem_type", "");
  if (problem == "regression" || type[-1] == 1) return;
  metadata.class_names = read_labels(plan.config);
  for (int64_t i = 0; !plan.config.has("id2label") && i < type[-1].number(); ++i)
    metadata.class_names.push_back(join_text("LABEL_", i));
  if (type[-1] != std::ssize(metadata.class_names))
    throw FormatError("'id2label' has ", metadata.class_names.size(), " names for ", type[-1],
                      " scores");
  if (problem == "multi_label_classification") set_notes(metadata, output, {.loss = "binary"});
  graph.set_metadata(std::move(metadata));
}

ComputationGraph with_sentence_layers(const ComputationGraph& encoder,
                                      const std::vector<SentenceLayer>& layers) {
  if (layers.empty()) return with_pooling(encoder);
  GraphBuilder g(with_pooling(encoder));
  std::string x = "pooling";
  NamedTensors weights;
  for (const SentenceLayer& layer : layers) {
    const NamedTensors own = read_checkpoint(layer.folder);
    const Tensor* const matrix = own.find("linear.weight");
    if (matrix == nullptr || matrix->rank() != 2)
      throw FormatError(layer.folder, ": it has no matrix 'linear.weight'");
    const std::string name = layer.folder.filename().string();
    x = g.add(name + ".linear",
              Dense{matrix->shape()[0], layer.has_tanh ? Activation::Tanh : Activation::Identity,
                    own.size() > 1},
              x);
    for (const auto& [part, tensor] : own) weights.set(join_text(name, '.', part), tensor);
  }
  g.replace(
      kSentenceVector,
      encoder.metadata().text->normalizes ? Vertex(L2Normalize{}) : Vertex(ActivationVertex{}),
      {x});
  ComputationGraph graph = g.build({kSentenceVector});
  graph.set_weights(weights);
  return graph;
}

bool holds(const fs::path& folder, const char* name) {
  std::error_code ignored;
  return fs::exists(folder / name, ignored);
}

[[noreturn]] void refuse_folder(const fs::path& folder) {
  if (holds(folder, "adapter_config.json")) {
    throw FormatError(folder,
                      ": it holds only an adapter; load the model that it is for, and give this "
                      "folder to `load_adapter()`");
  }
  throw FormatError(folder, ": it is a folder without a config.json, and so no Hugging Face model");
}

}  // namespace

Activation Blueprint::activation(std::string_view key, const std::string& usual) const {
  using enum Activation;
  constexpr std::pair<std::string_view, Activation> kNames[] = {{"gelu", Gelu},
                                                                {"gelu_python", Gelu},
                                                                {"gelu_new", GeluTanh},
                                                                {"gelu_fast", GeluTanh},
                                                                {"gelu_pytorch_tanh", GeluTanh},
                                                                {"quick_gelu", GeluSigmoid},
                                                                {"relu", Relu},
                                                                {"relu6", Relu6},
                                                                {"silu", Swish},
                                                                {"swish", Swish},
                                                                {"mish", Mish},
                                                                {"tanh", Tanh},
                                                                {"sigmoid", Sigmoid},
                                                                {"linear", Identity}};
  for (const auto& [name, function] : kNames) {
    if (name == config.text(key, usual)) return function;
  }
  config.refuse(key);
}

ComputationGraph load_folder(const fs::path& folder) {
  if (!holds(folder, "config.json")) refuse_folder(folder);
  const nlohmann::json json = read_json_if_any(folder / "config.json");
  const auto about_config = [&](const auto& body) {
    return with_context([&] { return folder / "config.json"; }, body);
  };
  Blueprint plan = {JsonFields(json, "config.json")};
  const Family family = about_config([&] {
    const Family& found = find_family(plan.config);
    for (const char* key : {"quantization_config", "auto_map", "pruned_heads"})
      plan.config.require_usual(key, "{}");
    const std::optional<Head> head = find_head(plan.config);
    if (!head) plan.refuse_head();
    plan.head = *head;
    return found;
  });

  Metadata metadata;
  std::vector<SentenceLayer> layers;
  if (family.build == build_resnet || family.build == build_vit) {
    read_picture_settings(folder, family.build == build_resnet, metadata);
  } else {
    TextPreprocessing& text =
        metadata.text.emplace(read_text_settings(folder, plan.head == Head::CausalLm));
    text.tokenizer = read_tokenizer(folder);
    layers = read_sentence_modules(folder, text);
  }
  const bool pools = metadata.text && !metadata.text->pooling.empty();
  if (pools && (plan.head == Head::MaskedLm || plan.head == Head::CausalLm)) plan.head = Head::None;
  if (plan.head != Head::None) plan.body = join_text(family.base, '.');

  Assembly net(read_checkpoint(folder), family.base);
  ComputationGraph graph =
      with_context([&] { return folder; },
                   [&] {
                     const Outputs outputs = family.build(plan, net);
                     ComputationGraph built = net.finish(outputs, std::move(metadata));
                     name_classes(plan, built);
                     return pools ? with_sentence_layers(built, layers) : built;
                   });
  return holds(folder, "adapter_config.json") ? load_adapter(graph, folder) : graph;
}

ComputationGraph with_tokenizer_beside(ComputationGraph graph, const fs::path& file) {
  if (graph.metadata().text ||
      std::ranges::count(graph.inputs(), kTokensInput, &NamedType::name) == 0)
    return graph;
  std::error_code ignored;
  fs::path folder = fs::absolute(file, ignored).lexically_normal().parent_path();
  if (!holds(folder, "tokenizer.json") && !holds(folder, "vocab.txt") &&
      folder.filename() == "onnx")
    folder = folder.parent_path();
  try {
    std::string tokenizer = read_tokenizer(folder);
    if (tokenizer.empty()) return graph;
    Metadata metadata = graph.metadata();
    with_settings(folder / "config.json", [&](const JsonFields& config) {
      const NamedType& output = graph.outputs()[0];
      const std::optional<Head> head = find_head(config);
      const bool generates = output.name == "logits" && output.type.rank() == 3 &&
                             (head == Head::CausalLm || head == Head::None);
      metadata.text = read_text_settings(folder, generates);
      if (std::vector<std::string> names = read_labels(config);
          output.name == "logits" && metadata.class_names.empty() && output.type.rank() > 1 &&
          output.type[-1] == std::ssize(names)) {
        metadata.class_names = std::move(names);
        if (config.text("problem_type", "") == "multi_label_classification")
          set_notes(metadata, output.name, {.loss = "binary"});
      }
    });
    if (!read_sentence_modules(folder, *metadata.text).empty())
      metadata.text->pooling = "with dense layers after it";
    metadata.text->tokenizer = std::move(tokenizer);
    graph.set_metadata(std::move(metadata));
  } catch (const Error& error) {
    log_message(LogLevel::Warning, "the model gets no tokenizer: ", error.what());
  }
  return graph;
}

}  // namespace weft::internal::hub
