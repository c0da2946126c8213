#include "tools/server/tensor_coding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "weft/core/text/escaping.h"

namespace weft::server {
namespace {

/// In the order of DType.
constexpr std::array<std::string_view, 13> kDatatypes = {
    "BOOL",   "INT8",   "INT16", "INT32", "INT64", "UINT8", "UINT16",
    "UINT32", "UINT64", "FP16",  "BF16",  "FP32",  "FP64"};

void require_count(const Shape& shape, size_t found, size_t each, std::string_view unit) {
  // In floats, since the sizes may be anything.
  double count = static_cast<double>(each);
  for (const int64_t size : shape.sizes()) count *= static_cast<double>(size);
  if (count != static_cast<double>(found))
    throw InvalidArgument("it has ", found, ' ', unit, ", but the shape ", shape, " takes ", count);
}

void gather_leaves(const Json& data, const Shape& shape, int axis,
                   std::vector<const Json*>& leaves) {
  if (axis == shape.rank()) return leaves.push_back(&data);
  if (!data.is_array() || std::ssize(data) != shape[axis])
    throw InvalidArgument("'data' is nested otherwise than the shape ", shape);
  for (const Json& part : data) gather_leaves(part, shape, axis + 1, leaves);
}

template <typename T>
T element_from_json(const Json& value) {
  if constexpr (std::same_as<T, bool>) {
    if (value.is_boolean()) return value.get<bool>();
    if (value == 0 || value == 1) return value == 1;
  } else if constexpr (std::integral<T>) {
    if (value.is_number_unsigned()
            ? std::in_range<T>(value.get<uint64_t>())
            : value.is_number_integer() && std::in_range<T>(value.get<int64_t>()))
      return value.get<T>();
  } else if (value.is_number()) {
    const T number(static_cast<std::conditional_t<std::same_as<T, double>, double, float>>(
        value.get<double>()));
    if (std::isfinite(static_cast<double>(number))) return number;
  }
  throw InvalidArgument(text::shortened(to_text(value)), " is no value of ",
                        datatype_of(dtype_of<T>()));
}

}  // namespace

std::string_view datatype_of(DType dtype) { return kDatatypes.at(static_cast<size_t>(dtype)); }

DType parse_datatype(std::string_view datatype) {
  const auto* const found = std::ranges::find(kDatatypes, datatype);
  if (found == kDatatypes.end())
    throw InvalidArgument("the datatype ", text::excerpt(datatype), " is none of ", kDatatypes);
  return static_cast<DType>(found - kDatatypes.begin());
}

Tensor tensor_from_json(DType dtype, const Shape& shape, const Json& data) {
  std::vector<const Json*> leaves;
  if (data.is_array() && (data.empty() || !data[0].is_array())) {
    for (const Json& leaf : data) leaves.push_back(&leaf);
  } else {
    gather_leaves(data, shape, 0, leaves);
  }
  require_count(shape, leaves.size(), 1, "values");
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  dispatch(dtype, [&]<typename T>() {
    std::ranges::transform(leaves, tensor.mutable_values<T>().begin(),
                           [](const Json* leaf) { return element_from_json<T>(*leaf); });
  });
  return tensor;
}

Tensor tensor_from_bytes(DType dtype, const Shape& shape, std::string_view bytes) {
  require_count(shape, bytes.size(), element_bytes(dtype), "bytes");
  // Any byte but 0 is true.
  Tensor tensor = Tensor::uninitialized(dtype == DType::Bool ? DType::U8 : dtype, shape);
  std::ranges::copy(bytes, static_cast<char*>(tensor.mutable_data()));
  return tensor.cast(dtype);
}

std::string elements_as_json(const Tensor& tensor) {
  const Tensor dense =
      (is_floating(tensor.dtype()) && tensor.dtype() != DType::F64 ? tensor.cast(DType::F32)
                                                                   : tensor)
          .contiguous();
  std::string text = "[";
  dispatch(dense.dtype(), [&]<typename T>() {
    if constexpr (std::is_arithmetic_v<T>) {
      for (const T value : dense.values<T>()) {
        if (text.size() > 1) text += ',';
        text += std::isfinite(value) ? join_text(value) : "null";
      }
    }
  });
  return text += ']';
}

std::string elements_as_bytes(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  return {static_cast<const char*>(dense.data()),
          static_cast<const char*>(dense.data()) + dense.num_bytes()};
}

}  // namespace weft::server
