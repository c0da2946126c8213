// Tensors cross as NumPy arrays, and anything that speaks DLPack comes in. Neither is copied.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "weft/core/named_tensors.h"

namespace weft::python {
namespace nb = nanobind;

using WritableArray = nb::ndarray<nb::device::cpu>;

/// False if it is no array of numbers. With `converts`, NumPy may first make one of it.
bool read_array(nb::handle source, bool converts, Tensor& tensor);
/// The same for a mapping of names to those.
bool read_arrays(nb::handle source, bool converts, NamedTensors& tensors);
Tensor view_of(const WritableArray& array);
/// NumPy lacks bf16, so that becomes f32.
nb::object to_numpy(const Tensor& tensor);

}  // namespace weft::python

// NOLINTBEGIN(readability-identifier-naming, bugprone-sizeof-expression): nanobind's macro.
template <>
struct nanobind::detail::type_caster<weft::Tensor> {
  NB_TYPE_CASTER(weft::Tensor,
                 io_name("numpy.typing.ArrayLike", "numpy.typing.NDArray[typing.Any]"))

  bool from_python(handle source, uint8_t flags, cleanup_list* /*cleanup*/) noexcept {
    return weft::python::read_array(
        source, (flags & static_cast<uint8_t>(cast_flags::convert)) != 0, value);
  }
  static handle from_cpp(const weft::Tensor& tensor, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) {
    return weft::python::to_numpy(tensor).release();
  }
};

template <>
struct nanobind::detail::type_caster<weft::NamedTensors> {
  NB_TYPE_CASTER(weft::NamedTensors, io_name("collections.abc.Mapping[str, numpy.typing.ArrayLike]",
                                             "dict[str, numpy.typing.NDArray[typing.Any]]"))

  bool from_python(handle source, uint8_t flags, cleanup_list* /*cleanup*/) noexcept {
    return weft::python::read_arrays(
        source, (flags & static_cast<uint8_t>(cast_flags::convert)) != 0, value);
  }
  static handle from_cpp(const weft::NamedTensors& tensors, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) {
    dict arrays;
    for (const auto& [name, tensor] : tensors)
      arrays[str(name.data(), name.size())] = weft::python::to_numpy(tensor);
    return arrays.release();
  }
};
// NOLINTEND(readability-identifier-naming, bugprone-sizeof-expression)
