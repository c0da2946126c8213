#include "tools/python/native/arrays.h"

#include <algorithm>
#include <array>

#include <nanobind/stl/string.h>

#include "weft/core/error.h"

namespace weft::python {
namespace {

constexpr nb::dlpack::dtype code(nb::dlpack::dtype_code kind, uint8_t bits) {
  return {static_cast<uint8_t>(kind), bits, 1};
}

/// In the order of DType.
constexpr std::array kCodes = {nb::dtype<bool>(),
                               nb::dtype<int8_t>(),
                               nb::dtype<int16_t>(),
                               nb::dtype<int32_t>(),
                               nb::dtype<int64_t>(),
                               nb::dtype<uint8_t>(),
                               nb::dtype<uint16_t>(),
                               nb::dtype<uint32_t>(),
                               nb::dtype<uint64_t>(),
                               code(nb::dlpack::dtype_code::Float, 16),
                               code(nb::dlpack::dtype_code::Bfloat, 16),
                               nb::dtype<float>(),
                               nb::dtype<double>()};

template <typename Array>
Tensor view_array(const Array& array) {
  const auto found = std::ranges::find(kCodes, array.dtype());
  if (found == kCodes.end()) throw Unsupported("weft has no such type of element");
  if (reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() != 0)
    throw Unsupported("the array is not aligned");
  AxisVector sizes;
  Strides strides;
  for (size_t axis = 0; axis < array.ndim(); ++axis) {
    sizes.push_back(array.shape_ptr()[axis]);
    strides.push_back(array.stride(axis));
  }
  const auto dtype = static_cast<DType>(found - kCodes.begin());
  if (array.size() == 0) return Tensor::zeros(dtype, Shape(sizes));
  return Tensor::view(dtype, Shape(sizes), strides,
                      const_cast<void*>(static_cast<const void*>(array.data())),
                      std::make_shared<Array>(array));
}

bool is_mapping(nb::handle source) {
  return PyDict_Check(source.ptr()) || nb::hasattr(source, "keys");
}

}  // namespace

bool read_array(nb::handle source, bool converts, Tensor& tensor) {
  if (PyDict_Check(source.ptr()) || source.is_none()) return false;
  try {
    nb::ndarray<nb::ro, nb::device::cpu> array;
    if (nb::try_cast(source, array, false) &&
        reinterpret_cast<uintptr_t>(array.data()) % std::max<size_t>(array.itemsize(), 1) == 0) {
      tensor = view_array(array).read_only();
      return true;
    }
    if (!converts) return false;
    // Lists, and arrays that are misaligned or of the other byte order.
    const nb::object plain = nb::module_::import_("numpy").attr("asarray")(source);
    return read_array(plain.attr("astype")(plain.attr("dtype").attr("newbyteorder")("=")), false,
                      tensor);
  } catch (const std::exception&) {
    return false;
  }
}

bool read_arrays(nb::handle source, bool converts, NamedTensors& tensors) {
  if (!is_mapping(source)) return false;
  try {
    tensors = {};
    const nb::dict all =
        PyDict_Check(source.ptr())
            ? nb::borrow<nb::dict>(source)
            : nb::steal<nb::dict>(
                  nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(source).release());
    for (const auto& [key, value] : all) {
      Tensor tensor;
      if (!read_array(value, converts, tensor)) return false;
      tensors.set(nb::cast<std::string>(key), std::move(tensor));
    }
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

Tensor view_of(const WritableArray& array) { return view_array(array); }

nb::object to_numpy(const Tensor& tensor) {
  auto held = std::make_unique<Tensor>(tensor.dtype() == DType::BF16 ? tensor.cast(DType::F32)
                                       : tensor.is_read_only() || !tensor.owner() ? tensor.clone()
                                                                                  : tensor);
  const nb::capsule owner(held.get(),
                          [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  Tensor& kept = *held.release();
  std::array<size_t, kMaxRank> sizes = {};
  std::ranges::copy(kept.shape().sizes(), sizes.begin());
  return nb::ndarray<nb::numpy>(kept.mutable_data(), kept.rank(), sizes.data(), owner,
                                kept.strides().begin(), kCodes[static_cast<size_t>(kept.dtype())])
      .cast(nb::rv_policy::reference);
}

}  // namespace weft::python
