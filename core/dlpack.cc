#include "weft/core/dlpack.h"

#include <cstddef>

#include <dlpack/dlpack.h>

#include "weft/core/error.h"

namespace weft {
namespace {

DLDataType to_data_type(DType dtype) {
  DLDataTypeCode code = kDLFloat;
  if (dtype == DType::Bool) code = kDLBool;
  if (dtype == DType::BF16) code = kDLBfloat;
  if (is_integer(dtype)) code = dtype < DType::U8 ? kDLInt : kDLUInt;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * element_bytes(dtype)), 1};
}

DType to_dtype(const DLDataType& type) {
  for (int number = 0; number <= static_cast<int>(DType::F64); ++number) {
    const DLDataType known = to_data_type(static_cast<DType>(number));
    if (type.code == known.code && type.bits == known.bits && type.lanes == 1)
      return static_cast<DType>(number);
  }
  throw Unsupported("DLPack's type with code ", type.code, ", ", type.bits, " bits and ",
                    type.lanes, " lanes has no DType");
}

/// What a receiver's structure points into.
template <typename Managed>
struct Export {
  Tensor tensor;
  AxisVector sizes = tensor.shape().sizes();
  Strides strides = tensor.strides();
  Managed managed{.dl_tensor = {.data = const_cast<void*>(tensor.data()),
                                .device = {kDLCPU, 0},
                                .ndim = tensor.rank(),
                                .dtype = to_data_type(tensor.dtype()),
                                .shape = sizes.begin(),
                                .strides = strides.begin()}};
};

template <typename Managed>
Managed* export_as(const Tensor& tensor) {
  auto* const held = new Export<Managed>{tensor};
  held->managed.manager_ctx = held;
  held->managed.deleter = [](Managed* self) {
    delete static_cast<Export<Managed>*>(self->manager_ctx);
  };
  return &held->managed;
}

template <typename Managed>
std::shared_ptr<void> take_over(Managed* managed) {
  if (managed == nullptr) throw InvalidArgument("the DLPack tensor is null");
  return {managed, [](Managed* self) {
            if (self->deleter != nullptr) self->deleter(self);
          }};
}

Tensor view_of(const DLTensor& source, std::shared_ptr<void> owner) {
  const DLDeviceType device = source.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    throw Unsupported("the DLPack tensor is on a device of type ", static_cast<int>(device),
                      "; move it to the CPU");
  }
  if (source.ndim < 0 || (source.ndim > 0 && source.shape == nullptr)) {
    throw InvalidArgument("the DLPack tensor of rank ", source.ndim, " has no shape");
  }
  const DType dtype = to_dtype(source.dtype);
  const auto rank = static_cast<size_t>(source.ndim);
  const Shape shape(std::span(source.shape, rank));
  const Strides strides = source.strides == nullptr ? row_major_strides(shape)
                                                    : Strides(std::span(source.strides, rank));
  void* const first =
      source.data == nullptr ? nullptr : static_cast<std::byte*>(source.data) + source.byte_offset;
  if (reinterpret_cast<uintptr_t>(first) % element_bytes(dtype) != 0) {
    throw Unsupported("the DLPack tensor ", dtype, shape, " is not aligned to its elements");
  }
  return Tensor::view(dtype, shape, strides, first, std::move(owner));
}

}  // namespace

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor) {
  auto* const managed = export_as<DLManagedTensorVersioned>(tensor);
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  managed->flags = tensor.is_read_only() ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  return managed;
}

DLManagedTensor* to_legacy_dlpack(const Tensor& tensor) {
  if (tensor.is_read_only()) {
    throw InvalidArgument("DLPack before 1.0 cannot mark ", describe(tensor),
                          " as read-only; clone it");
  }
  return export_as<DLManagedTensor>(tensor);
}

Tensor from_dlpack(DLManagedTensorVersioned* managed) {
  std::shared_ptr<void> owner = take_over(managed);
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    throw Unsupported("the tensor is of DLPack ", managed->version.major, ", but weft reads ",
                      DLPACK_MAJOR_VERSION);
  }
  const Tensor tensor = view_of(managed->dl_tensor, std::move(owner));
  return (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0 ? tensor.read_only() : tensor;
}

Tensor from_dlpack(DLManagedTensor* managed) {
  std::shared_ptr<void> owner = take_over(managed);
  return view_of(managed->dl_tensor, std::move(owner));
}

}  // namespace weft
