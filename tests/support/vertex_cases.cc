#include "tests/support/vertex_cases.h"

#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Op = ElementWiseVertex::Op;
using enum Activation;
using Cases = std::vector<VertexCase>;

const Shape kRows = {3, 5};
const Shape kSequence = {3, 7, 4};
const Shape kImage = {2, 4, 6, 7};
const Shape kVolume = {2, 2, 4, 5, 4};
constexpr bool kMasked = true;

Cases graph_vertex_cases() {
  return {
      {"add", ElementWiseVertex{Op::Add}, {kSequence, {3, 1, 4}, kSequence}},
      {"subtract", ElementWiseVertex{Op::Subtract}, {{3, 1, 4}, {3, 7, 1}}},
      {"product", ElementWiseVertex{Op::Product}, {kRows, {3, 1}, kRows}},
      {"average", ElementWiseVertex{Op::Average}, {kRows, kRows, kRows}},
      {"max", ElementWiseVertex{Op::Max}, {kRows, kRows, kRows}},
      {"expression", ExpressionVertex{"a * sigmoid(b) + 0.5"}, {kRows, {3, 1}}},
      {"merge_images", Merge{}, {kImage, {2, 3, 6, 7}}},
      {"merge_sequences", Merge{}, {kSequence, {3, 7, 2}}, kMasked},
      {"subset", Subset{1, 3}, {kImage}},
      {"category_embedding", CategoryEmbedding{1, 3, 4}, {kRows}},
      {"stack", Stack{}, {kRows, kRows}},
      {"stack_unequal", Stack{}, {kSequence, {3, 5, 4}}},
      {"unstack", Unstack{1, 3}, {{6, 2}}},
      {"to_float", ToFloat{}, {kRows}},
      {"scale", Scale{-2.5}, {kRows}},
      {"shift", Shift{0.75}, {kRows}},
      {"l2_distance", L2Distance{}, {kImage, kImage}},
      {"l2_normalize", L2Normalize{}, {kImage}},
      {"l2_normalize_masked", L2Normalize{}, {kSequence}, kMasked},
      {"flatten", Flatten{}, {kImage}},
      {"reshape", Reshape{{0, -1, 14}}, {kImage}},
      {"permute", Permute{{0, 2, 3, 1}}, {kImage}},
      {"pool_helper", PoolHelper{}, {kImage}},
      {"last_step", LastTimeStep{}, {kSequence}},
      {"last_step_masked", LastTimeStep{}, {kSequence}, kMasked},
      {"duplicate", DuplicateToTimeSeries{}, {kRows, kSequence}},
      {"reverse", ReverseTimeSeries{}, {kSequence}},
      {"reverse_masked", ReverseTimeSeries{}, {kSequence}, kMasked},
      {"drop_mask", DropMask{}, {kSequence}, kMasked},
      {"upsample", Upsample{{2, 3}}, {kImage}},
      {"upsample_linear", Upsample{.factor = {3, 2}, .linear = true}, {kImage}},
      {"pad", Pad{.before = {1, 0}, .after = {2, 3}, .value = 0.5}, {kImage}},
      {"pad_reflect", Pad{{1, 0}, {2, 3}, Pad::Mode::Reflect}, {kImage}},
      {"pad_edge", Pad{{1, 0}, {2, 3}, Pad::Mode::Edge}, {kImage}},
      {"crop", Crop{{1, 2}, {0, 3}}, {kImage}},
      {"space_to_depth", SpaceToDepth{2}, {{2, 3, 4, 6}}},
  };
}

Cases window_cases() {
  return {
      {"conv1d", Conv1d{.channels = 6, .kernel = 3, .stride = 2, .padding = 1}, {kSequence}},
      {"conv1d_causal",
       Conv1d{.channels = 5, .kernel = 3, .padding = Padding::Causal, .dilation = 2},
       {kSequence},
       kMasked},
      {"conv1d_masked", Conv1d{.channels = 5, .kernel = 3, .stride = 2}, {kSequence}, kMasked},
      {"conv2d", Conv2d{.channels = 9, .kernel = 3, .padding = 1, .activation = Relu}, {kImage}},
      {"conv2d_wide", Conv2d{.channels = 32, .kernel = 3, .padding = 1}, {{4, 16, 11, 14}}},
      {"conv2d_same",
       Conv2d{.channels = 3, .kernel = {2, 4}, .stride = 2, .padding = Padding::Same},
       {kImage}},
      {"conv2d_grouped",
       Conv2d{
           .channels = 6, .kernel = 2, .stride = {2, 1}, .dilation = 2, .groups = 2, .bias = false},
       {kImage}},
      {"conv2d_one_channel", Conv2d{.channels = 1, .kernel = 3}, {{2, 1, 5, 3}}},
      {"conv3d", Conv3d{.channels = 3, .kernel = {2, 3, 1}, .padding = {1, 1, 0}}, {kVolume}},
      {"depthwise", DepthwiseConv2d{.kernel = 3, .padding = 1, .multiplier = 2}, {kImage}},
      {"separable", SeparableConv2d{.channels = 5, .kernel = 3, .stride = 2}, {kImage}},
      {"transposed1d",
       ConvTranspose1d{.channels = 3, .kernel = 3, .stride = 2, .padding = Padding::Same},
       {kSequence}},
      {"transposed2d",
       ConvTranspose2d{
           .channels = 6, .kernel = 3, .stride = 2, .padding = 1, .output_padding = 1, .groups = 2},
       {kImage}},
      {"transposed3d",
       ConvTranspose3d{.channels = 3, .kernel = 2, .dilation = {1, 2, 1}},
       {kVolume}},
      {"max_pool1d", MaxPool1d{.kernel = 3, .stride = 2, .padding = 1}, {kSequence}, kMasked},
      {"max_pool2d",
       MaxPool2d{.kernel = 3, .stride = 2, .padding = 1, .ceil_mode = true},
       {{2, 19, 6, 7}}},
      {"max_pool3d", MaxPool3d{.kernel = 2, .stride = 1, .dilation = 2}, {kVolume}},
      {"average_pool1d",
       AveragePool1d{.kernel = 3, .stride = 1, .padding = 1, .count_padding = false},
       {kSequence},
       kMasked},
      {"average_pool2d",
       AveragePool2d{.kernel = 3, .stride = 2, .padding = 1, .ceil_mode = true},
       {kImage}},
      {"average_pool3d", AveragePool3d{}, {kVolume}},
      {"global_average", GlobalAveragePool{}, {kImage}},
      {"global_average_masked", GlobalAveragePool{}, {kSequence}, kMasked},
      {"global_max", GlobalMaxPool{}, {kImage}},
      {"global_max_masked", GlobalMaxPool{}, {kSequence}, kMasked},
  };
}

Cases layer_cases() {
  return {
      {"dense", Dense{.units = 6, .activation = Tanh}, {kRows}},
      {"dense_sequence",
       Dense{.units = 3, .activation = Gelu, .bias = false},
       {kSequence},
       kMasked},
      {"embedding", Embedding{.count = 5, .units = 3}, {{3, 7}}, kMasked},
      {"prelu", PRelu{}, {kImage}},
      {"dropout", Dropout{0.3}, {kImage}},
      {"batch_norm_rows", BatchNorm{}, {{6, 19}}},
      {"batch_norm_images", BatchNorm{.activation = Relu}, {kImage}},
      {"batch_norm_sequences", BatchNorm{}, {kSequence}},
      {"batch_norm_masked", BatchNorm{}, {kSequence}, kMasked},
      {"layer_norm", LayerNorm{}, {kSequence}, kMasked},
      {"layer_norm_images", LayerNorm{}, {kImage}},
      {"rms_norm", RmsNorm{}, {kSequence}},
      {"group_norm", GroupNorm{2}, {kImage}},
      {"group_norm_masked", GroupNorm{2}, {kSequence}, kMasked},
      {"response_norm", LocalResponseNorm{.size = 4, .alpha = 0.5}, {kImage}},
      {"lstm", Lstm{.units = 5, .layers = 2, .bidirectional = true}, {kSequence}},
      {"lstm_masked", Lstm{.units = 5, .layers = 2, .bidirectional = true}, {kSequence}, kMasked},
      {"lstm_peepholes",
       Lstm{.units = 3, .peepholes = true, .activation = Softsign, .gate_activation = HardSigmoid},
       {kSequence}},
      {"gru", Gru{.units = 5, .layers = 2, .bidirectional = true}, {kSequence}},
      {"gru_masked", Gru{.units = 5}, {kSequence}, kMasked},
      {"simple_rnn", SimpleRnn{.units = 5, .bidirectional = true}, {kSequence}},
      {"simple_rnn_relu", SimpleRnn{.units = 5, .activation = Relu}, {kSequence}},
      {"attention_causal", MultiHeadAttention{.heads = 2, .causal = true}, {kSequence}},
      {"attention_masked", MultiHeadAttention{.heads = 2}, {kSequence}, kMasked},
      {"attention_cross", MultiHeadAttention{.heads = 2}, {kSequence, {3, 5, 6}, {3, 5, 2}}},
      {"positions", PositionalEncoding{}, {{3, 7, 5}}},
      {"positions_learned", PositionalEncoding{9}, {kSequence}, kMasked},
      {"attention_grouped",
       Attention{.heads = 4, .causal = true},
       {{2, 60, 16}, {2, 60, 8}, {2, 60, 6}}},
      {"attention_window",
       Attention{.heads = 2, .causal = true, .window = 3, .scale = 0.4},
       {kSequence, kSequence, kSequence}},
      {"class_token", ClassToken{}, {kSequence}},
      {"transformer", TransformerBlock{.heads = 2, .dropout = 0}, {kSequence}, kMasked},
      {"transformer_norm_first",
       TransformerBlock{.heads = 2,
                        .hidden = 6,
                        .causal = true,
                        .dropout = 0,
                        .activation = Gelu,
                        .norm_first = true},
       {kSequence}},
  };
}

Cases all_cases() {
  Cases cases;
  for (const auto family : {graph_vertex_cases, window_cases, layer_cases}) {
    std::ranges::move(family(), std::back_inserter(cases));
  }
  for (uint8_t number = 0; const std::string_view name : enum_names(Identity)) {
    cases.push_back({std::string(name), ActivationVertex{Activation{number++}}, {{4, 11}}});
  }
  return cases;
}

}  // namespace

const Cases& vertex_cases() {
  static const Cases cases = all_cases();
  return cases;
}

int64_t present_steps(int64_t example, int64_t steps) { return steps - 2 * example; }

NamedTensors VertexCase::inputs() const {
  // Activations bend as far out as 6.
  const float range = vertex.as<ActivationVertex>() != nullptr ? 7 : 1;
  std::vector<Tensor> tensors;
  for (const Shape& shape : shapes) {
    const auto* embedding = vertex.as<Embedding>();
    tensors.push_back(embedding ? random_classes(shape, embedding->count)
                                : random_floats(shape, tensors.size(), -range, range));
  }
  NamedTensors named = numbered(tensors);
  if (masked) {
    const int64_t steps = shapes[0][1];
    Tensor mask = Tensor::zeros(DType::Bool, {shapes[0][0], steps});
    for (int64_t i = 0; i < mask.num_elements(); ++i)
      mask.mutable_values<bool>()[i] = i % steps < present_steps(i / steps, steps);
    named.set("mask", mask);
  }
  return named;
}

ComputationGraph VertexCase::graph() const {
  GraphBuilder g;
  std::vector<std::string> sources;
  for (const auto& [input, tensor] : inputs()) {
    Sizes sizes = TensorType::of(tensor).sizes;
    sizes[0] = "batch";
    if (masked) sizes[1] = "time";
    g.input(input, sizes, tensor.dtype());
    if (input != "mask")
      sources.push_back(masked ? g.add("masked" + input, Masked{}, input, "mask") : input);
  }
  ComputationGraph built = g.build({g.add("v", vertex, sources)});
  for (uint64_t seed = 10; const auto& [weight, tensor] : built.weights()) {
    const bool is_variance = weight.ends_with("running_var");
    built.set_weight(weight,
                     random_floats(tensor.shape(), ++seed, is_variance ? 0.5F : -0.6F, 0.6F));
  }
  return built;
}

}  // namespace weft::test
