// Which C++ values may stand beside an array, and how they become its elements.
#pragma once

#include <concepts>
#include <type_traits>

#include "weft/core/dtype.h"
#include "weft/core/error.h"

namespace weft {

template <typename T>
class NdArray;

namespace detail {

template <typename T>
inline constexpr bool kIsArray = false;
template <typename T>
inline constexpr bool kIsArray<NdArray<T>> = true;

}  // namespace detail

/// An NdArray of any element type, const or not.
template <typename A>
concept AnyArray = detail::kIsArray<A>;

/// One whose elements have a DType.
template <typename A>
concept NumberArray = AnyArray<A> && Element<typename A::value_type>;

/// float, double, Float16 or BFloat16.
template <typename T>
concept FloatElement = Element<T> && !std::integral<T>;

template <typename A>
concept FloatArray = AnyArray<A> && FloatElement<typename A::value_type>;

/// A value that can become an element of type T. A fraction never becomes an integer unasked.
template <typename S, typename T>
concept ScalarFor = (std::integral<T> && std::integral<S>) || (FloatElement<T> && Element<S>) ||
                    (!Element<T> && std::convertible_to<const S&, T>);

/// An array of T, or a scalar that broadcasts as one.
template <typename X, typename T>
concept OperandFor = (AnyArray<X> && std::same_as<typename X::value_type, T>) || ScalarFor<X, T>;

namespace detail {

/// Throws OutOfRange for an integer that T cannot hold.
template <typename T, ScalarFor<T> S>
T to_element(const S& scalar) {
  if constexpr (std::integral<T>) {
    const auto element = static_cast<T>(scalar);
    if (static_cast<S>(element) != scalar || (element > T{0}) != (scalar > S{0})) {
      throw OutOfRange("the number ", +scalar, " is out of range for ", dtype_of<T>());
    }
    return element;
  } else if constexpr (Element<T> && std::is_class_v<T>) {
    return T(static_cast<float>(scalar));
  } else {
    return static_cast<T>(scalar);
  }
}

}  // namespace detail
}  // namespace weft
