#include "tools/cli/random_batch.h"

#include <algorithm>
#include <charconv>

#include "tools/cli/command.h"
#include "weft/core/random.h"
#include "weft/graph/model.h"

namespace weft::cli {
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

Shape parse_sizes(std::string_view sizes, std::string_view whole) {
  AxisVector parsed;
  while (true) {
    const std::string_view part = sizes.substr(0, sizes.find(','));
    int64_t size = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), size);
    if (error != std::errc() || end != part.data() + part.size() || size <= 0 ||
        parsed.size() == kMaxRank) {
      throw UsageError("--shape takes a name and positive sizes, as in image=1,3,224,224, not '",
                       whole, "'");
    }
    parsed.push_back(size);
    if (part.size() == sizes.size()) return Shape(parsed);
    sizes.remove_prefix(part.size() + 1);
  }
}

Tensor random_tensor(DType dtype, const Shape& shape, const Random& random) {
  if (!is_floating(dtype)) return Tensor::full(dtype, shape, dtype == DType::Bool ? 1 : 0);
  Tensor tensor = Tensor::uninitialized(DType::F32, shape);
  random.fill_uniform(tensor.mutable_values<float>());
  return tensor.cast(dtype);
}

}  // namespace

Shapes parse_shapes(const std::vector<std::string>& texts) {
  Shapes shapes;
  for (const std::string& text : texts) {
    const size_t equals = std::min(text.rfind('='), text.size());
    const Shape shape = parse_sizes(text.substr(std::min(equals + 1, text.size())), text);
    if (!shapes.emplace(text.substr(0, equals), shape).second) {
      throw UsageError("--shape names '", text.substr(0, equals), "' twice");
    }
  }
  return shapes;
}

NamedTensors random_inputs(const ComputationGraph& graph, const Shapes& given, int64_t batch) {
  Bindings bindings;
  std::vector<std::string> names;
  for (const auto& [name, type] : graph.inputs()) {
    names.push_back(name);
    if (given.contains(name)) bind(bindings, type, given.at(name));
  }
  for (const auto& [name, shape] : given) {
    if (std::ranges::count(names, name) == 0) {
      throw InvalidArgument("--shape names '", name, "', but the model's inputs are ", names);
    }
  }
  NamedTensors inputs;
  for (const auto& [name, declared] : graph.inputs()) {
    TensorType type = substitute(declared, bindings);
    if (type.rank() > 0 && !type[0].is_number()) type.sizes[0] = batch;
    if (!given.contains(name) && !type.is_concrete()) {
      throw InvalidArgument("the input '", name, "' is ", declared,
                            "; give its sizes with --shape ", name, "=SIZE,SIZE,...");
    }
    const Shape shape = given.contains(name) ? given.at(name) : type.shape();
    inputs.set(name, random_tensor(type.dtype, shape, Random(0).fork(name)));
  }
  return inputs;
}

Tensor random_labels(const ComputationGraph& graph, const NamedTensors& inputs) {
  Bindings bindings;
  for (const auto& [name, type] : graph.inputs()) bind(bindings, type, inputs.at(name).shape());
  const auto& [name, declared] = graph.outputs()[0];
  const TensorType type = substitute(declared, bindings);
  const Shape shape = type.is_concrete() ? type.shape() : Model(graph).run(inputs).at(name).shape();
  if (shape.rank() < 2 || shape.num_elements() == 0) {
    throw InvalidArgument("training is timed with cross-entropy, but the first output, '", name,
                          "', is ", declared, " and has no class axis");
  }
  // Classes are the channels of an image and the last axis of anything smaller.
  const int class_axis = shape.rank() >= 4 ? 1 : shape.rank() - 1;
  AxisVector sizes = shape.sizes();
  sizes.erase(class_axis);
  Tensor labels = Tensor::uninitialized(DType::I64, Shape(sizes));
  const Random random(1);
  for (uint64_t index = 0; int64_t& label : labels.mutable_values<int64_t>()) {
    label = static_cast<int64_t>(random.bits(index++) % shape[class_axis]);
  }
  return labels;
}

}  // namespace weft::cli
