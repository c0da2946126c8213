// Layers that keep the shape of their input: activations, dropout, and the losses without a
// product.
#include <algorithm>

#include "weft/ops/math.h"
#include "weft/serialization/dl4j/nonlinearity.h"
#include "weft/serialization/dl4j/training.h"

namespace weft::internal::dl4j {
namespace {

Step read_identity(const Instance&, Reading&) { return identity_step(); }

Step read_activation(const Instance& layer, Reading&) {
  const auto activation = Nonlinearity::read(layer.fields);
  return {unchanged, [activation](Network& net, const Flow& x) {
            const int rank = net.rank(x);
            activation.require_sensible(rank == 2 || x.form == Format{rank, true}.form());
            return activation.apply(net, x);
          }};
}

Step read_dropout(const Instance& layer, Reading& reading) {
  const auto dropout = InputDropout::read(layer.fields, reading);
  return {unchanged, [dropout](Network& net, const Flow& x) { return dropout.apply(net, x); }};
}

Step read_loss_layer(const Instance& layer, Reading& reading) {
  Step step = read_activation(layer, reading);
  step.loss = read_loss(layer.fields);
  return step;
}

/// Its activation works on the features of each step or cell.
template <int Rank>
Step read_spatial_loss(const Instance& layer, Reading&) {
  const auto activation = Nonlinearity::read(layer.fields);
  const Format format = read_format(layer.fields, Rank);
  Step step = {keeping_features(format), [=](Network& net, const Flow& x) {
                 return activation.apply(net, net.as(format, x));
               }};
  step.loss = read_loss(layer.fields);
  return step;
}

/// The slopes have the shape of an example, with 1 on the axes that share them, and are stored
/// column-major.
Step read_prelu(const Instance& layer, Reading& reading) {
  std::vector<int64_t> sizes = layer.fields.integers("inputShape");
  if (sizes.empty() || sizes.size() > 4) throw FormatError("its inputShape is ", sizes);
  if (layer.fields.find("sharedAxes") != nullptr) {
    for (const int64_t axis : layer.fields.integers("sharedAxes")) {
      if (axis < 1 || axis > std::ssize(sizes))
        throw FormatError("there is no axis ", axis, " to share");
      sizes[axis - 1] = 1;
    }
  }
  const Shape shape(sizes);
  AxisVector reversed;
  for (int axis = shape.rank(); axis-- > 0;) reversed.push_back(axis);
  std::ranges::reverse(sizes);
  const Block slopes = reading.parameters.claim(Shape(sizes));
  const Vertex vertex =
      own_vertex("PRelu", {}, [shape](VertexContext& context, std::span<const Value> x) {
        return where(x[0] > 0, x[0], x[0] * context.parameter("weight", shape));
      });
  const int rank = shape.rank() + 1;
  const auto demand = [rank](const Demand& of_result) {
    return of_result.format.rank == rank ? unchanged(of_result) : Demand{{rank}};
  };
  return {demand, [=](Network& net, const Flow& x) {
            net.require_rank(x, rank);
            const Flow saved = x.form == Flow::Form::Rows ? x : net.as_saved(x);
            return net.add("prelu", vertex, {saved}, {{"weight", net[slopes].transpose(reversed)}});
          }};
}

}  // namespace

Readers activation_readers() {
  return {{"ActivationLayer", read_activation},
          {"activation", read_activation},
          {"DropoutLayer", read_dropout},
          {"dropout", read_dropout},
          {"PReLULayer", read_prelu},
          {"IdentityLayer", read_identity},
          {"MaskLayer", read_identity},
          {"LossLayer", read_loss_layer},
          {"loss", read_loss_layer},
          {"RnnLossLayer", read_spatial_loss<3>},
          {"CnnLossLayer", read_spatial_loss<4>},
          {"Cnn3DLossLayer", read_spatial_loss<5>}};
}

}  // namespace weft::internal::dl4j
