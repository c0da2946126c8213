#include "weft/tools/tasks/random_batch.h"

#include <algorithm>
#include <optional>

#include "weft/core/random.h"
#include "weft/graph/names.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/runtime/model.h"

namespace weft::tasks {
namespace {

/// The numbers that named sizes stand for.
using Bindings = std::map<std::string, int64_t>;

void bind(Bindings& bindings, const TensorType& type, const Shape& shape) {
  for (int axis = 0; axis < std::min(type.rank(), shape.rank()); ++axis) {
    if (type[axis].is_name()) bindings.emplace(type[axis].name(), shape[axis]);
  }
}

TensorType substitute(TensorType type, const Bindings& bindings) {
  for (Size& size : type.sizes) {
    if (const auto found = bindings.find(size.name()); found != bindings.end())
      size = found->second;
  }
  return type;
}

/// The size on that axis of a given shape of the input's rank, as a mask has its tokens'.
std::optional<int64_t> size_of_sibling(const Shapes& given, int rank, int axis) {
  for (const auto& [name, shape] : given) {
    if (shape.rank() == rank || axis == 0) return shape.rank() > 0 ? shape[axis] : 1;
  }
  return {};
}

int64_t usual_size(const ComputationGraph& graph, int rank, int axis, int64_t steps) {
  constexpr int64_t kPixels = 224;
  if (rank != 4) return rank > 4 ? std::max<int64_t>(steps / 4, 1) : steps;
  if (axis == 1) return 3;
  const ImagePreprocessing image = graph.metadata().image.value_or(ImagePreprocessing{});
  const int64_t stored = axis == 2 ? image.height : image.width;
  return stored > 0 ? stored : kPixels;
}

Tensor random_tensor(const std::string& name, DType dtype, const Shape& shape) {
  if (!is_floating(dtype)) {
    // One is a token that is not padding, and a mask that hides nothing. But a model may know only
    // one type of token.
    const bool is_type =
        name.find("type") != std::string::npos || name.find("segment") != std::string::npos;
    return Tensor::full(dtype, shape, is_type ? 0 : 1);
  }
  Tensor tensor = Tensor::uninitialized(DType::F32, shape);
  Random(0).fork(name).fill_uniform(tensor.mutable_values<float>());
  return tensor.cast(dtype);
}

}  // namespace

Shapes complete_shapes(const ComputationGraph& graph, const Shapes& given, int64_t batch,
                       int64_t steps) {
  const std::vector<std::string> names = internal::names_of(graph.inputs());
  for (const auto& [name, shape] : given) {
    if (std::ranges::count(names, name) == 0) {
      throw InvalidArgument("`.shapes` names '", name, "', but the model's inputs are ", names);
    }
  }
  Bindings bindings;
  for (const auto& [name, type] : graph.inputs()) {
    if (given.contains(name)) bind(bindings, type, given.at(name));
  }
  Shapes shapes = given;
  for (const auto& [name, declared] : graph.inputs()) {
    if (given.contains(name)) continue;
    TensorType type = declared;
    for (int axis = 0; axis < type.rank(); ++axis) {
      type = substitute(type, bindings);
      if (type[axis].is_number()) continue;
      // A decoder's cache starts empty, so that its mask is as long as its tokens.
      const bool is_cache = axis > 0 && type.rank() > 3 && name.starts_with("past");
      const int64_t size =
          is_cache ? 0
                   : size_of_sibling(given, type.rank(), axis)
                         .value_or(axis == 0 ? batch : usual_size(graph, type.rank(), axis, steps));
      if (type[axis].is_name()) bindings[type[axis].name()] = size;
      type.sizes[axis] = size;
    }
    shapes[name] = type.shape();
  }
  return shapes;
}

NamedTensors random_inputs(const ComputationGraph& graph, const Shapes& shapes) {
  NamedTensors inputs;
  for (const auto& [name, type] : graph.inputs()) {
    inputs.set(name, random_tensor(name, type.dtype, shapes.at(name)));
  }
  return inputs;
}

Tensor random_labels(const ComputationGraph& graph, const NamedTensors& inputs) {
  Bindings bindings;
  for (const auto& [name, type] : graph.inputs()) bind(bindings, type, inputs.at(name).shape());
  const auto& [name, declared] = graph.outputs()[0];
  const TensorType type = substitute(declared, bindings);
  const Shape shape = type.is_concrete() ? type.shape() : Model(graph).run(inputs).at(name).shape();
  if (shape.rank() == 1 && shape[0] > 0) return Tensor::full(DType::I64, shape, 1);
  if (shape.rank() < 2 || shape.num_elements() == 0) {
    throw InvalidArgument("training is timed with cross-entropy, but the first output, '", name,
                          "', is ", declared, " and has no class axis");
  }
  // Classes are the channels of an image and the last axis of anything smaller.
  const int class_axis = internal::notes_on(graph, name)
                             .feature_axis.value_or(shape.rank() >= 4 ? 1 : shape.rank() - 1);
  AxisVector sizes = shape.sizes();
  if (shape[class_axis] > 1) sizes.erase(class_axis);
  Tensor labels = Tensor::uninitialized(DType::I64, Shape(sizes));
  const Random random(1);
  for (uint64_t index = 0; int64_t& label : labels.mutable_values<int64_t>()) {
    label = static_cast<int64_t>(random.bits(index++) % std::max<int64_t>(shape[class_axis], 2));
  }
  return labels;
}

}  // namespace weft::tasks
