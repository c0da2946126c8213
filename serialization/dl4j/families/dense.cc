// Layers that multiply by a matrix or look rows up in one.
#include "weft/graph/vertices/dense.h"

#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/ops/math.h"
#include "weft/serialization/dl4j/nonlinearity.h"
#include "weft/serialization/dl4j/training.h"

namespace weft::internal::dl4j {
namespace {

/// activation(x W + b). W is column-major, which is how Dense holds it.
struct Affine {
  Affine(Parameters& parameters, int64_t from, int64_t to, Nonlinearity function,
         bool biased = true)
      : inputs(from),
        units(to),
        activation(std::move(function)),
        weight(parameters.claim({units, inputs})),
        bias(biased ? std::optional(parameters.claim({units})) : std::nullopt) {}

  Affine(const Setting& layer, Parameters& parameters)
      : Affine(parameters, layer.count("nin"), layer.count("nout"), Nonlinearity::read(layer),
               layer.flag("hasBias", true)) {}

  Flow add(Network& net, const Flow& x) const {
    Weights weights = {{"weight", net[weight]}};
    if (bias) weights["bias"] = net[*bias];
    const Dense dense = {
        .units = units, .activation = activation.fused(), .bias = bias.has_value()};
    return activation.after_fused(net,
                                  net.add("dense", dense, {net.with_features(x, inputs)}, weights));
  }

  /// With a layer norm between the product and the bias.
  Flow add_normalized(Network& net, const Flow& x, Block gain) const {
    // Deeplearning4j adds nothing to the variance, and takes 0 / 0 for 0.
    constexpr double kNearlyNothing = 1e-20;
    const Flow product = net.add("dense", Dense{.units = units, .bias = false},
                                 {net.with_features(x, inputs)}, {{"weight", net[weight]}});
    const Weights weights = {{"weight", net[gain]},
                             {"bias", bias ? net[*bias] : Tensor::zeros(DType::F32, {units})}};
    return activation.apply(net, net.add("norm", LayerNorm{kNearlyNothing}, {product}, weights));
  }

  int64_t inputs;
  int64_t units;
  Nonlinearity activation;
  Block weight;
  std::optional<Block> bias;
};

Step read_dense(const Instance& layer, Reading& reading) {
  const auto dropout = InputDropout::read(layer.fields, reading);
  const Affine affine(layer.fields, reading.parameters);
  std::optional<Block> gain;
  if (layer.fields.flag("hasLayerNorm", false)) gain = reading.parameters.claim({affine.units});
  return {always({{2}, affine.inputs}), [=](Network& net, const Flow& x) {
            const Flow rows = dropout.apply(net, net.as_rows(x));
            return gain ? affine.add_normalized(net, rows, *gain) : affine.add(net, rows);
          }};
}

Step read_output(const Instance& layer, Reading& reading) {
  Step step = read_dense(layer, reading);
  step.loss = read_loss(layer.fields);
  return step;
}

Step read_center_loss_output(const Instance& layer, Reading& reading) {
  Step step = read_output(layer, reading);
  reading.parameters.skip({layer.fields.count("nout"), layer.fields.count("nin")});
  reading.left_behind.insert("the center loss");
  return step;
}

Step read_rnn_output(const Instance& layer, Reading& reading) {
  const auto dropout = InputDropout::read(layer.fields, reading);
  const Affine affine(layer.fields, reading.parameters);
  const Format format = read_format(layer.fields, 3);
  Step step = {always({format, affine.inputs}), [=](Network& net, const Flow& x) {
                 return affine.add(net, dropout.apply(net, net.as(format, x)));
               }};
  step.loss = read_loss(layer.fields);
  return step;
}

Step read_autoencoder(const Instance& layer, Reading& reading) {
  Step step = read_dense(layer, reading);
  reading.parameters.skip({layer.fields.count("nin")});
  reading.left_behind.insert("decoders");
  return step;
}

/// How many numbers a decoder gives to describe `size` features.
int64_t distribution_size(const Setting& distribution, int64_t size) {
  const Instance instance(distribution);
  const auto is = [&](std::string_view name) {
    return instance.type == name || instance.type == join_text(name, "ReconstructionDistribution");
  };
  if (is("Gaussian")) return 2 * size;
  if (is("Bernoulli") || is("Exponential") || is("LossWrapper") || is("LossFunctionWrapper"))
    return size;
  if (!is("Composite")) throw Unsupported("weft has nothing for the class ", instance.type);
  const std::vector<int64_t> sizes = instance.fields.integers("distributionSizes");
  const std::vector<Setting>& parts = instance.fields.at("reconstructionDistributions").items();
  if (parts.size() != sizes.size())
    throw FormatError("it has ", sizes.size(), " sizes for ", parts.size(), " distributions");
  int64_t total = 0;
  for (size_t i = 0; i < parts.size(); ++i) total += distribution_size(parts[i], sizes[i]);
  return total;
}

/// The encoder, as far as the mean of the latent distribution.
Step read_variational_autoencoder(const Instance& layer, Reading& reading) {
  const Setting& fields = layer.fields;
  Parameters& parameters = reading.parameters;
  const int64_t inputs = fields.count("nin");
  const int64_t latent = fields.count("nout");
  std::vector<int64_t> decoder = fields.integers("decoderLayerSizes");
  decoder.push_back(distribution_size(fields.at("outputDistribution"), inputs));

  std::vector<Affine> encoder;
  int64_t width = inputs;
  for (const int64_t units : fields.integers("encoderLayerSizes"))
    encoder.emplace_back(parameters, std::exchange(width, units), units,
                         Nonlinearity::read(fields));
  encoder.emplace_back(parameters, width, latent, Nonlinearity::read(fields, "pzxActivation"));

  parameters.skip({width + 1, latent});  // The variance's weights and biases.
  width = latent;
  for (const int64_t units : decoder) parameters.skip({std::exchange(width, units) + 1, units});
  reading.left_behind.insert("decoders");

  return {always({{2}, inputs}), [encoder](Network& net, const Flow& x) {
            Flow result = net.as_rows(x);
            for (const Affine& affine : encoder) result = affine.add(net, result);
            return result;
          }};
}

Step read_element_wise_product(const Instance& layer, Reading& reading) {
  const auto dropout = InputDropout::read(layer.fields, reading);
  const auto activation = Nonlinearity::read(layer.fields);
  const int64_t size = layer.fields.count("nin");
  const Block weight = reading.parameters.claim({size});
  const Block bias = reading.parameters.claim({size});
  const Vertex vertex = own_vertex(
      "ElementWiseMultiplication", {}, [size](VertexContext& context, std::span<const Value> x) {
        const Value scaled = x[0] * context.parameter("weight", {size});
        return scaled + context.parameter("bias", {size});
      });
  return {always({{2}, size}), [=](Network& net, const Flow& x) {
            const Flow rows = dropout.apply(net, net.with_features(net.as_rows(x), size));
            const Weights weights = {{"weight", net[weight]}, {"bias", net[bias]}};
            return activation.apply(net, net.add("product", vertex, {rows}, weights));
          }};
}

/// The rows of W, each with the bias added, since an Embedding has none.
Flow look_up(Network& net, const Affine& table, Flow indices) {
  if (is_floating(net.type(indices).dtype)) {
    const Vertex whole = own_vertex("ToIndices", {}, [](Value x) { return cast(x, DType::I64); });
    indices = net.add("indices", whole, {indices});
  }
  Tensor rows = net[table.weight].transpose({1, 0}).clone();
  if (table.bias) {
    const std::span<const float> bias = net[*table.bias].values<float>();
    for (size_t i = 0; float& value : rows.mutable_values<float>())
      value += bias[i++ % bias.size()];
  }
  const Embedding embedding = {.count = table.inputs, .units = table.units};
  return net.add("embedding", embedding, {indices}, {{"weight", rows}});
}

/// Removes the feature axis, which must have size 1.
Flow without_features(Network& net, const Flow& x) {
  const Reshape squeeze = {std::vector<int64_t>(net.type(x).rank() - 1, 0)};
  return net.add("squeezed", squeeze, {net.with_features(x, 1)});
}

Step read_embedding(const Instance& layer, Reading& reading) {
  const Affine table(layer.fields, reading.parameters);
  return {always({{2}, 1, {}, true}), [table](Network& net, const Flow& x) {
            const Flow rows = net.as_rows(x);
            const Flow found = look_up(net, table, without_features(net, rows));
            return table.activation.apply(net, {found.name, rows.form});
          }};
}

/// It takes [batch, time] or [batch, 1, time].
Step read_embedding_sequence(const Instance& layer, Reading& reading) {
  const Affine table(layer.fields, reading.parameters);
  const Format format = read_format(layer.fields, 3);
  table.activation.require_sensible(format.features_last);
  return {always({{2}, 0, {}, true}), [=](Network& net, const Flow& x) {
            const Flow indices = net.rank(x) == 3 ? without_features(net, net.as(Format{3}, x))
                                                  : net.as(Format{2}, x);
            const Flow found = look_up(net, table, indices);
            return table.activation.apply(net, {found.name, format.form()});
          }};
}

}  // namespace

Readers dense_readers() {
  return {{"DenseLayer", read_dense},
          {"dense", read_dense},
          {"OutputLayer", read_output},
          {"output", read_output},
          {"CenterLossOutputLayer", read_center_loss_output},
          {"RnnOutputLayer", read_rnn_output},
          {"rnnoutput", read_rnn_output},
          {"AutoEncoder", read_autoencoder},
          {"autoEncoder", read_autoencoder},
          {"VariationalAutoencoder", read_variational_autoencoder},
          {"ElementWiseMultiplicationLayer", read_element_wise_product},
          {"ElementWiseMult", read_element_wise_product},
          {"EmbeddingLayer", read_embedding},
          {"embedding", read_embedding},
          {"EmbeddingSequenceLayer", read_embedding_sequence}};
}

}  // namespace weft::internal::dl4j
