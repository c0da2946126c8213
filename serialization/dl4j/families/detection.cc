// The output layer of YOLO's object detectors.
#include "weft/ops/activation.h"
#include "weft/ops/math.h"
#include "weft/serialization/dl4j/step.h"

namespace weft::internal::dl4j {
namespace {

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

Readers detection_readers() { return {{"Yolo2OutputLayer", read_yolo_output}}; }

}  // namespace weft::internal::dl4j
