// ResNet and the vision transformer.
#include <algorithm>

#include "weft/graph/editing/text_models.h"
#include "weft/graph/vertices/attention.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/serialization/huggingface/families.h"

namespace weft::internal::hub {
namespace {

constexpr const char* kPixels = "pixel_values";

/// A convolution that keeps the size but for its stride, and a batch norm.
std::string convolve_and_norm(Assembly& net, const std::string& at, const std::string& x,
                              int64_t stride, Activation activation) {
  const Shape weight = net.take(at + "convolution.weight", 4);
  for (const char* part : {"weight", "bias", "running_mean", "running_var"})
    net.take(join_text(at, "normalization.", part), 1);
  const Conv2d convolution = {.channels = weight[0],
                              .kernel = weight[2],
                              .stride = stride,
                              .padding = weight[2] / 2,
                              .bias = false};
  return net.add(at + "normalization", BatchNorm{activation},
                 {net.add(at + "convolution", convolution, {x})});
}

std::string add_residual_layer(const Blueprint& plan, Assembly& net, const std::string& at,
                               const std::string& x, int64_t stride) {
  const std::string type = plan.config.text("layer_type", "bottleneck");
  if (type != "basic" && type != "bottleneck") plan.config.refuse("layer_type");
  const Activation activation = plan.activation("hidden_act", "relu");
  const int count = type == "basic" ? 2 : 3;
  const int striding =
      type == "basic" || plan.config.get("downsample_in_bottleneck", false) ? 0 : 1;
  const std::string shortcut =
      net.has(at + "shortcut.convolution.weight")
          ? convolve_and_norm(net, at + "shortcut.", x, stride, Activation::Identity)
          : x;
  std::string y = x;
  // transformers gives the inner convolutions a ReLU, whatever "hidden_act" says.
  for (int i = 0; i < count; ++i)
    y = convolve_and_norm(net, join_text(at, "layer.", i, '.'), y, i == striding ? stride : 1,
                          i + 1 < count ? Activation::Relu : Activation::Identity);
  return net.add(at + "activation", ActivationVertex{activation},
                 {net.sum(at + "sum", {y, shortcut})});
}

/// A size that is one number, or a height and a width.
std::vector<int64_t> read_extent(const JsonFields& config, std::string_view key) {
  if (!config.at(key).is_array()) return std::vector(2, config.count(key));
  if (config.at(key).size() != 2) config.refuse(key);
  return config.get<std::vector<int64_t>>(key);
}

}  // namespace

Outputs build_resnet(const Blueprint& plan, Assembly& net) {
  const JsonFields& config = plan.config;
  std::string x = net.input(
      kPixels, {DType::F32, {"batch", config.get<int64_t>("num_channels", 3), "height", "width"}});
  x = convolve_and_norm(net, plan.body + "embedder.embedder.", x, 2,
                        plan.activation("hidden_act", "relu"));
  x = net.add(plan.body + "embedder.pooler", MaxPool2d{.kernel = 3, .stride = 2, .padding = 1},
              {x});
  for (int stage = 0; const int64_t depth : config.get<std::vector<int64_t>>("depths")) {
    const bool halves = stage > 0 || config.get("downsample_in_first_stage", false);
    for (int64_t i = 0; i < depth; ++i)
      x = add_residual_layer(plan, net,
                             join_text(plan.body, "encoder.stages.", stage, ".layers.", i, '.'), x,
                             i == 0 && halves ? 2 : 1);
    ++stage;
  }
  net.ignore("*.num_batches_tracked");
  x = net.add("pooler_output", GlobalAveragePool{}, {net.named(kHiddenStates, x)});
  if (plan.head == Head::None) return {x};
  if (plan.head != Head::Images) plan.refuse_head();
  return {net.named("logits", net.dense("classifier.1", x))};
}

Outputs build_vit(const Blueprint& plan, Assembly& net) {
  const JsonFields& config = plan.config;
  const double epsilon = config.get("layer_norm_eps", 1e-12);
  const double dropout = config.get("hidden_dropout_prob", 0.0);
  const Attention attention = {.heads = config.count("num_attention_heads"),
                               .dropout = config.get("attention_probs_dropout_prob", 0.0)};
  std::string at = plan.body + "embeddings.";
  const Shape weight = net.take(at + "patch_embeddings.projection.weight", 4);
  net.take(at + "patch_embeddings.projection.bias", 1);
  const std::vector<int64_t> size = read_extent(config, "image_size");
  const Extent patch = {weight[2], weight[3]};
  std::string x = net.input(kPixels, {DType::F32, {"batch", weight[1], size[0], size[1]}});
  x = net.add(at + "patch_embeddings.projection",
              Conv2d{.channels = weight[0], .kernel = patch, .stride = patch}, {x});
  const int64_t patches =
      size[0] / std::max<int64_t>(weight[2], 1) * (size[1] / std::max<int64_t>(weight[3], 1));
  x = net.add(at + "patches", Permute{{0, 2, 1}},
              {net.add(at + "flat", Reshape{{0, 0, patches}}, {x})});
  net.move(at + "cls_token", at + "cls_token.weight", 1);
  net.take(at + "cls_token.weight", 1);
  net.move(at + "position_embeddings", at + "position_embeddings.weight", 2);
  x = net.learned_positions(at + "position_embeddings",
                            net.add(at + "cls_token", ClassToken{}, {x}));
  x = net.dropout(at + "dropout", dropout, x);
  for (int64_t i = 0; i < plan.layers("num_hidden_layers"); ++i) {
    at = join_text(plan.body, "encoder.layer.", i, '.');
    std::string y = net.layer_norm(at + "layernorm_before", x, epsilon);
    const auto project = [&](const char* name) {
      return net.dense(join_text(at, "attention.attention.", name), y);
    };
    y = net.dense(
        at + "attention.output.dense",
        net.add(at + "attended", attention, {project("query"), project("key"), project("value")}));
    x = net.sum(at + "attention_sum", {net.dropout(at + "attention_dropout", dropout, y), x});
    y = net.dense(at + "intermediate.dense", net.layer_norm(at + "layernorm_after", x, epsilon),
                  plan.activation("hidden_act", "gelu"));
    x = net.sum(at + "sum",
                {net.dropout(at + "dropout", dropout, net.dense(at + "output.dense", y)), x});
  }
  for (const char* unused : {"pooler.*", "embeddings.mask_token"}) net.ignore(unused);
  x = net.first_step("first_token",
                     net.named(kHiddenStates, net.layer_norm(plan.body + "layernorm", x, epsilon)));
  if (plan.head == Head::None) return {x};
  if (plan.head != Head::Images) plan.refuse_head();
  return {net.named("logits", net.dense("classifier", x))};
}

}  // namespace weft::internal::hub
