// Arrays and tensors as text, laid out as NumPy does. Floats get six significant digits. Past 1000
// elements, only the first and last three positions of each axis are shown. The text is for people.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>

#include "weft/core/array/array.h"

namespace weft {
namespace detail {

template <typename T>
concept Printable = Element<std::remove_const_t<T>> ||
                    requires(std::ostream& stream, const T& value) { stream << value; };

using ElementWriter = std::function<void(std::ostream& stream, const AxisVector& coordinates)>;

std::string lay_out(const Shape& shape, const ElementWriter& write);
/// In quotes, with escapes for quotes and control characters.
void write_quoted(std::ostream& stream, std::string_view text);

}  // namespace detail

std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

/// Elements that are neither numbers nor text need an `operator<<`.
template <detail::Printable T>
std::string to_string(const NdArray<T>& array) {
  if constexpr (Element<std::remove_const_t<T>>) {
    return to_string(Tensor(array));
  } else {
    return detail::lay_out(array.shape(), [&](std::ostream& stream, const AxisVector& coordinates) {
      if constexpr (std::convertible_to<T, std::string_view>) {
        detail::write_quoted(stream, array(coordinates));
      } else {
        stream << array(coordinates);
      }
    });
  }
}

template <detail::Printable T>
std::ostream& operator<<(std::ostream& stream, const NdArray<T>& array) {
  return stream << to_string(array);
}

}  // namespace weft
