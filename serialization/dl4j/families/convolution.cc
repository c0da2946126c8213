// Convolutions. Each stores its bias before its weights, which are row-major.
#include "weft/graph/vertices/convolution.h"

#include "weft/serialization/dl4j/nonlinearity.h"
#include "weft/serialization/dl4j/training.h"
#include "weft/serialization/dl4j/window.h"

namespace weft::internal::dl4j {
namespace {

/// What all of them have.
struct Convolution {
  Convolution(const Setting& layer, Reading& reading, int axes, int64_t outputs)
      : format(read_format(layer, axes + 2)),
        window(layer, axes),
        dropout(InputDropout::read(layer, reading)),
        activation(Nonlinearity::read(layer)),
        inputs(layer.count("nin")),
        channels(outputs) {
    activation.require_sensible(format.features_last);
    if (layer.flag("hasBias", true)) bias = reading.parameters.claim({channels});
  }

  Convolution(const Setting& layer, Reading& reading, int axes)
      : Convolution(layer, reading, axes, layer.count("nout")) {}

  /// `vertex` gets these settings, and the bias beside what `weights` gives.
  template <typename V>
  Step step(V vertex, const std::function<Weights(const Network&)>& weights,
            const std::string& bias_name = "bias") const {
    vertex.kernel = window.kernel;
    vertex.stride = window.stride;
    vertex.padding = window.padding;
    vertex.dilation = window.dilation;
    vertex.activation = activation.fused();
    vertex.bias = bias.has_value();
    return step_of(vertex, weights, bias_name);
  }

  Step step_of(const Vertex& vertex, const std::function<Weights(const Network&)>& weights,
               const std::string& bias_name) const {
    return {always({format, inputs}), [=, *this](Network& net, const Flow& x) {
              Weights all = weights(net);
              if (bias) all[bias_name] = net[*bias];
              const Flow input = dropout.apply(net, net.with_features(net.as(format, x), inputs));
              return activation.after_fused(net, net.add("convolution", vertex, {input}, all));
            }};
  }

  Format format;
  SlidingWindow window;
  InputDropout dropout;
  Nonlinearity activation;
  int64_t inputs;
  int64_t channels;
  std::optional<Block> bias;
};

/// One weight, with its axes in that order if one is given.
auto weight_of(Block block, const AxisVector& order = {}) {
  return [=](const Network& net) {
    return Weights{{"weight", order.empty() ? net[block] : net[block].transpose(order)}};
  };
}

template <int Axes>
Step read_convolution(const Instance& layer, Reading& reading) {
  const Convolution common(layer.fields, reading, Axes);
  const Block weight =
      reading.parameters.claim(common.window.after(common.channels, common.inputs));
  return common.step(Conv<Axes>{.channels = common.channels}, weight_of(weight));
}

/// 1.0.0-M1 began to read the same numbers as [kernel, in, out], and nothing in the settings tells
/// its files from those of 1.0.0-beta7. Earlier ones lack "rnnDataFormat".
Step read_convolution_1d(const Instance& layer, Reading& reading) {
  if (layer.fields.find("rnnDataFormat") == nullptr || reading.is_from_milestone == false)
    return read_convolution<1>(layer, reading);
  if (!reading.is_from_milestone) {
    throw Unsupported(
        "1.0.0-beta7 and 1.0.0-M1 order a 1D convolution's weights differently, and the file does "
        "not say which release wrote it; add an entry that does, as in `echo 1.0.0-M2 > "
        "release.txt; zip MODEL release.txt`");
  }
  const Convolution common(layer.fields, reading, 1);
  const Block weight =
      reading.parameters.claim(common.window.before(common.inputs, common.channels));
  return common.step(Conv1d{.channels = common.channels}, weight_of(weight, {2, 1, 0}));
}

Step read_deconvolution_2d(const Instance& layer, Reading& reading) {
  const Convolution common(layer.fields, reading, 2);
  const Block weight =
      reading.parameters.claim(common.window.after(common.inputs, common.channels));
  return common.step(ConvTranspose2d{.channels = common.channels}, weight_of(weight));
}

Step read_deconvolution_3d(const Instance& layer, Reading& reading) {
  const Convolution common(layer.fields, reading, 3);
  const Block weight =
      reading.parameters.claim(common.window.before(common.channels, common.inputs));
  return common.step(ConvTranspose3d{.channels = common.channels},
                     weight_of(weight, {4, 3, 0, 1, 2}));
}

Step read_depthwise(const Instance& layer, Reading& reading) {
  const int64_t multiplier = layer.fields.count("depthMultiplier");
  const Convolution common(layer.fields, reading, 2, layer.fields.count("nin") * multiplier);
  const Block weight = reading.parameters.claim(common.window.before(common.channels, 1));
  return common.step(DepthwiseConv2d{.multiplier = multiplier}, weight_of(weight, {2, 3, 0, 1}));
}

Step read_separable(const Instance& layer, Reading& reading) {
  const int64_t multiplier = layer.fields.count("depthMultiplier");
  const Convolution common(layer.fields, reading, 2);
  const int64_t between = common.inputs * multiplier;
  const Block depthwise = reading.parameters.claim(common.window.after(multiplier, common.inputs));
  const Block pointwise = reading.parameters.claim({common.channels, between, 1, 1});
  const Shape filters = common.window.after(between, 1);
  const auto weights = [=](const Network& net) {
    return Weights{{"depthwise.weight", net[depthwise].transpose({1, 0, 2, 3}).reshape(filters)},
                   {"pointwise.weight", net[pointwise]}};
  };
  return common.step(SeparableConv2d{.channels = common.channels, .multiplier = multiplier},
                     weights, "pointwise.bias");
}

}  // namespace

Readers convolution_readers() {
  return {{"Convolution1DLayer", read_convolution_1d}, {"Convolution1D", read_convolution_1d},
          {"convolution1d", read_convolution_1d},      {"ConvolutionLayer", read_convolution<2>},
          {"Convolution2D", read_convolution<2>},      {"convolution", read_convolution<2>},
          {"Convolution3D", read_convolution<3>},      {"Deconvolution2D", read_deconvolution_2d},
          {"Deconvolution3D", read_deconvolution_3d},  {"DepthwiseConvolution2D", read_depthwise},
          {"SeparableConvolution2D", read_separable}};
}

}  // namespace weft::internal::dl4j
