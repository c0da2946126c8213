// Layers that keep the shape of their input: activations, dropout, and the losses without a
// product.
#include <algorithm>

#include "weft/ops/math.h"
#include "weft/serialization/dl4j/internal/nonlinearity.h"
#include "weft/serialization/dl4j/internal/training.h"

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

/// The width and the height of each box, [boxes, 2], from either way of writing an array as JSON.
Tensor read_boxes(const Setting& array) {
  const bool is_old = array.find("dataBuffer") != nullptr;
  const std::vector<double> numbers = array.reals(is_old ? "dataBuffer" : "data");
  const std::vector<int64_t> shape = array.integers(is_old ? "shapeField" : "shape");
  if (shape.size() != 2 || shape[0] < 1 || shape[1] != 2 || std::ssize(numbers) != 2 * shape[0])
    throw FormatError("its boundingBoxes are ", numbers.size(), " numbers of shape ", shape);
  const bool is_by_column = array.text("orderingField", "c") == "f";
  const Tensor boxes = is_by_column ? Tensor::of({2, shape[0]}, numbers).transpose({1, 0})
                                    : Tensor::of({shape[0], 2}, numbers);
  return boxes.cast(DType::F32).contiguous();
}

/// The channels hold, for each box: its centre, its size, a confidence, and a score for each class.
Value decode_boxes(Value x, const Tensor& boxes) {
  const int64_t count = boxes.shape()[0];
  const int64_t channels = x.fixed_size(1);
  if (channels % count != 0 || channels / count < 6)
    throw FormatError(channels, " channels do not describe ", count, " boxes");
  const Value each =
      reshape(x, {size_of(x, 0), count, channels / count, size_of(x, 2), size_of(x, 3)});
  const Value priors = constant(x, boxes.reshape({count, 2, 1, 1}));
  return reshape(concatenate({sigmoid(slice(each, 2, 0, 2)), exp(slice(each, 2, 2, 4)) * priors,
                              sigmoid(slice(each, 2, 4, 5)), softmax(slice(each, 2, 5), 2)},
                             2),
                 sizes_of(x));
}

Step read_yolo_output(const Instance& layer, Reading&) {
  const Tensor boxes = read_boxes(layer.fields.at("boundingBoxes"));
  const Format format = read_format(layer.fields, 4);
  const Vertex vertex = own_vertex("Yolo2Output", {{"boxes", boxes.to_vector<double>()}},
                                   [boxes](Value x) { return decode_boxes(x, boxes); });
  Step step = {keeping_features(format), [=](Network& net, const Flow& x) {
                 return net.add("boxes", vertex, {net.as(format, x)});
               }};
  step.loss = "YOLO's loss";
  return step;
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
          {"Cnn3DLossLayer", read_spatial_loss<5>},
          {"Yolo2OutputLayer", read_yolo_output}};
}

}  // namespace weft::internal::dl4j
