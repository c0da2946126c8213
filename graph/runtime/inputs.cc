#include "weft/graph/runtime/inputs.h"

#include <algorithm>
#include <map>

#include "weft/core/text/wording.h"
#include "weft/graph/names.h"

namespace weft::internal {
namespace {

/// Converts only where the numbers keep their meaning. Bytes given for floats are usually pixels
/// that have not been scaled, so they are refused.
Tensor convert(const Tensor& tensor, const NamedType& input) {
  const DType dtype = input.type.dtype;
  if (tensor.dtype() == dtype) return tensor;
  if (is_floating(dtype) && !is_floating(tensor.dtype())) {
    throw InvalidArgument("input '", input.name, "' is ", describe(tensor),
                          ", but the graph takes ", input.type, "; convert it first");
  }
  Tensor converted = tensor.cast(dtype);
  if (!is_floating(dtype) && !identical(converted.cast(DType::F64), tensor.cast(DType::F64))) {
    throw InvalidArgument("input '", input.name, "' is ", describe(tensor), " with values that ",
                          dtype, " cannot hold");
  }
  return converted;
}

bool fits(const Shape& shape, const Sizes& sizes) {
  return std::ranges::equal(shape, sizes, [](int64_t number, const Size& size) {
    return !size.is_number() || size == number;
  });
}

NamedTensors in_order(const std::vector<std::string>& names, const NamedTensors& given,
                      std::string_view noun) {
  if (const Tensor* only = given.find("")) {
    if (names.size() == 1 && given.size() == 1) return {{names[0], *only}};
    throw InvalidArgument("give each ", noun, " by its name: ", text::quoted_list(names));
  }
  for (const auto& [name, tensor] : given) {
    if (std::ranges::count(names, name) == 0) {
      throw InvalidArgument("there is no ", noun, " '", name, "' among ", text::quoted_list(names));
    }
  }
  NamedTensors matched;
  for (const std::string& name : names) {
    const Tensor* tensor = given.find(name);
    if (tensor == nullptr) throw InvalidArgument("the ", noun, " '", name, "' is missing");
    matched.set(name, *tensor);
  }
  return matched;
}

}  // namespace

NamedTensors made_contiguous(NamedTensors tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.is_contiguous()) tensors.set(name, tensor.contiguous());
  }
  return tensors;
}

NamedTensors without_names(const NamedTensors& tensors, const std::vector<std::string>& names) {
  NamedTensors kept;
  for (const auto& [name, tensor] : tensors) {
    if (std::ranges::count(names, name) == 0) kept.set(name, tensor);
  }
  return kept;
}

NamedTensors match_names(const std::vector<std::string>& names, const NamedTensors& given,
                         std::string_view noun) {
  return made_contiguous(in_order(names, given, noun));
}

NamedTensors conform_inputs(const std::vector<NamedType>& declared, const NamedTensors& given) {
  return made_contiguous(conform_views(declared, given));
}

NamedTensors conform_views(const std::vector<NamedType>& declared, const NamedTensors& given) {
  NamedTensors inputs = in_order(names_of(declared), given, "input");
  std::map<std::string_view, std::pair<int64_t, std::string_view>> named_sizes;
  for (const NamedType& input : declared) {
    const Tensor& tensor = inputs.at(input.name);
    if (!fits(tensor.shape(), input.type.sizes)) {
      throw InvalidArgument("input '", input.name, "' is ", describe(tensor),
                            ", but the graph takes ", input.type);
    }
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      const std::string& size = input.type[axis].name();
      if (size.empty()) continue;
      const auto [number, source] =
          named_sizes.try_emplace(size, tensor.shape()[axis], input.name).first->second;
      if (number != tensor.shape()[axis]) {
        throw InvalidArgument("the size '", size, "' is ", number, " in input '", source, "', but ",
                              tensor.shape()[axis], " in input '", input.name, "'");
      }
    }
    inputs.set(input.name, convert(tensor, input));
  }
  return inputs;
}

}  // namespace weft::internal
