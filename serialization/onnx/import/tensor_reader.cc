#include "weft/serialization/onnx/import/tensor_reader.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "weft/serialization/io/input.h"
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/external_data.h"

namespace weft::internal {
namespace {

using Proto = onnx::TensorProto;

/// In the order of DType.
constexpr std::array kElementTypes = {Proto::BOOL,   Proto::INT8,    Proto::INT16,    Proto::INT32,
                                      Proto::INT64,  Proto::UINT8,   Proto::UINT16,   Proto::UINT32,
                                      Proto::UINT64, Proto::FLOAT16, Proto::BFLOAT16, Proto::FLOAT,
                                      Proto::DOUBLE};

Shape read_shape(const Proto& stored, DType dtype) {
  if (stored.dims_size() > kMaxRank) throw Unsupported("it has more than ", kMaxRank, " axes");
  const std::vector<int64_t> sizes(stored.dims().begin(), stored.dims().end());
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    throw FormatError("the shape ", sizes, " is impossible");
  const Shape shape(sizes);
  stored_bytes(dtype, shape);
  return shape;
}

void require_length(size_t found, int64_t expected, std::string_view unit, DType dtype,
                    const Shape& shape) {
  if (std::cmp_not_equal(found, expected)) {
    throw FormatError("it holds ", found, ' ', unit, ", but ", dtype, shape, " needs ", expected);
  }
}

/// Narrow types are stored in wider fields, and the 16-bit floats as their bits.
template <typename Field>
Tensor read_field(const Field& field, DType dtype, const Shape& shape) {
  require_length(field.size(), shape.num_elements(), "elements", dtype, shape);
  const Tensor wide = Tensor::of(shape, std::span(field.data(), field.size()));
  if (dtype != DType::F16 && dtype != DType::BF16) return wide.cast(dtype);
  Tensor bits = wide.cast(DType::U16);
  return Tensor::view(dtype, shape, bits.strides(), bits.mutable_data(), bits.owner());
}

Tensor view_bytes(std::shared_ptr<std::string> bytes, DType dtype, const Shape& shape) {
  require_length(bytes->size(), stored_bytes(dtype, shape), "bytes", dtype, shape);
  char* const data = bytes->data();
  Tensor tensor =
      Tensor::view(dtype, {shape.num_elements()}, {1}, data, std::move(bytes)).reshape(shape);
  normalize_booleans(tensor);
  return tensor;
}

Size read_size(const onnx::TensorShapeProto::Dimension& stored) {
  if (stored.has_dim_value()) return stored.dim_value() < 0 ? Size() : Size(stored.dim_value());
  // Converters write these for sizes that need not be equal.
  const std::string& name = stored.dim_param();
  return name == "?" || name == "None" || name == "-1" || name == "*" ? Size() : Size(name);
}

}  // namespace

DType dtype_from_onnx(int64_t number) {
  const auto* found = std::ranges::find(kElementTypes, number);
  if (found != kElementTypes.end()) return static_cast<DType>(found - kElementTypes.begin());
  const bool is_named = std::in_range<int>(number) && Proto::DataType_IsValid(number);
  throw Unsupported("the element type ",
                    is_named ? std::string(Proto::DataType_Name(number)) : join_text(number),
                    " is not supported");
}

int dtype_to_onnx(DType dtype) { return kElementTypes[static_cast<size_t>(dtype)]; }

Tensor read_tensor(const Proto& stored, const std::optional<DataFolders>& folders) {
  const DType dtype = dtype_from_onnx(stored.data_type());
  const Shape shape = read_shape(stored, dtype);
  if (stored.has_segment()) throw Unsupported("it is stored in segments");
  if (stored.data_location() == Proto::EXTERNAL) {
    std::map<std::string, std::string> keys;
    for (const auto& entry : stored.external_data()) keys[entry.key()] = entry.value();
    return read_external(keys, dtype, shape, folders);
  }
  if (stored.has_raw_data())
    return view_bytes(std::make_shared<std::string>(stored.raw_data()), dtype, shape);
  if (dtype == DType::F32) return read_field(stored.float_data(), dtype, shape);
  if (dtype == DType::F64) return read_field(stored.double_data(), dtype, shape);
  if (dtype == DType::I64) return read_field(stored.int64_data(), dtype, shape);
  if (dtype == DType::U32 || dtype == DType::U64)
    return read_field(stored.uint64_data(), dtype, shape);
  return read_field(stored.int32_data(), dtype, shape);
}

Tensor take_tensor(Proto& stored, const std::optional<DataFolders>& folders) {
  if (!stored.has_raw_data() || stored.has_segment() || stored.data_location() == Proto::EXTERNAL)
    return read_tensor(stored, folders);
  const DType dtype = dtype_from_onnx(stored.data_type());
  return view_bytes(std::shared_ptr<std::string>(stored.release_raw_data()), dtype,
                    read_shape(stored, dtype));
}

std::optional<Nibbles> retype_nibbles(Proto& stored) {
  if (stored.data_type() != kOnnxInt4 && stored.data_type() != kOnnxUint4) return std::nullopt;
  const Nibbles nibbles{read_shape(stored, DType::U8), stored.data_type() == kOnnxInt4};
  stored.set_data_type(Proto::UINT8);
  stored.clear_dims();
  stored.add_dims(nibbles.shape.num_elements() - nibbles.shape.num_elements() / 2);
  return nibbles;
}

TensorType read_type(const onnx::TypeProto& stored) {
  if (!stored.has_tensor_type())
    throw Unsupported("sequences, maps, optionals and sparse tensors are not supported");
  TensorType type{dtype_from_onnx(stored.tensor_type().elem_type())};

  for (const auto& size : stored.tensor_type().shape().dim()) type.sizes.push_back(read_size(size));
  return type;
}

}  // namespace weft::internal
