// Ways to make an array. Those that take a span or a buffer share it; all others own their values.
// Each throws InvalidArgument for a shape that is not fully known or whose size overflows.
#pragma once

#include <initializer_list>
#include <span>  // It brings the concepts of ranges, and <ranges> is slow to compile.
#include <string>
#include <vector>

#include "weft/core/array/array.h"
#include "weft/core/random.h"

namespace weft {
namespace detail {

/// start, start + step, ... up to but without `stop`.
Tensor integer_range(int64_t start, int64_t stop, int64_t step);
Tensor real_range(double start, double stop, double step);
Tensor evenly_spaced(double first, double last, int64_t count);
Tensor uniform_tensor(DType dtype, const Shape& shape, const Random& random, double low,
                      double high);
Tensor normal_tensor(DType dtype, const Shape& shape, const Random& random, double mean,
                     double deviation);
void require_room(const Shape& shape, int64_t available);

/// Text in quotes is stored as a string, not as a pointer.
template <typename T>
using Stored = std::conditional_t<std::same_as<std::decay_t<const T>, const char*>, std::string, T>;

/// One value, or a braced list of others of one shape.
template <typename T>
struct Nested {
  template <ScalarFor<T> Scalar>
  Nested(const Scalar& scalar) : values(1, to_element<T>(scalar)) {}
  Nested() : shape{0} {}
  Nested(std::initializer_list<Nested> parts) : shape{std::ssize(parts)} {
    if (parts.size() == 0) return;
    const Shape& first = parts.begin()->shape;
    for (const Nested& part : parts) {
      if (part.shape != first) {
        throw InvalidArgument("a nested list is ragged: it has parts of shape ", first, " and ",
                              part.shape);
      }
      values.insert(values.end(), part.values.begin(), part.values.end());
    }
    shape = shape.append(first);
  }

  Shape shape;
  std::vector<T> values;
};

}  // namespace detail

/// The elements are `function(coordinates)`.
template <typename Function>
auto from_function(const Shape& shape, Function function) {
  AxisVector coordinates = AxisVector::filled(shape.sizes().size(), 0);
  return detail::generate(shape, [&] {
    auto value = function(std::as_const(coordinates));
    detail::advance(coordinates, shape);
    return value;
  });
}

/// Every element is `T()`: zero, false, an empty string.
template <typename T>
NdArray<T> of_objects(const Shape& shape) {
  if constexpr (Element<T>) {
    return NdArray<T>(Tensor::zeros(dtype_of<T>(), shape));
  } else {
    return detail::generate(shape, [] { return T(); });
  }
}
/// The same for a number type each.
NdArray<bool> of_booleans(const Shape& shape);
NdArray<int8_t> of_bytes(const Shape& shape);
NdArray<int16_t> of_shorts(const Shape& shape);
NdArray<int32_t> of_ints(const Shape& shape);
NdArray<int64_t> of_longs(const Shape& shape);
NdArray<float> of_floats(const Shape& shape);
NdArray<double> of_doubles(const Shape& shape);

/// The elements have the type of `value`.
template <typename T>
auto full(const Shape& shape, const T& value) {
  if constexpr (Element<T>) {
    NdArray<T> array(Tensor::uninitialized(dtype_of<T>(), shape));
    array.fill(value);
    return array;
  } else {
    return detail::generate(shape, [&]() -> detail::Stored<T> { return value; });
  }
}
template <typename T = float>
NdArray<T> zeros(const Shape& shape) {
  return of_objects<T>(shape);
}
template <typename T = float>
NdArray<T> ones(const Shape& shape) {
  return full(shape, T(1));
}
/// Ones on the diagonal. Square unless `columns` is given.
template <typename T = float>
NdArray<T> eye(int64_t rows, std::optional<int64_t> columns = {}) {
  NdArray<T> array = zeros<T>({rows, columns.value_or(rows)});
  for (int64_t i = 0; i < rows && i < array.shape()[1]; ++i) array(i, i) = T(1);
  return array;
}

/// An array of rank 0.
template <typename T>
auto scalar_of(T value) {
  return detail::generate({}, [&]() -> detail::Stored<T> { return std::move(value); });
}
/// Owns a copy of the list.
template <typename T>
auto vector_of(std::initializer_list<T> values) {
  return detail::generate(
      {std::ssize(values)},
      [next = values.begin()]() mutable -> detail::Stored<T> { return *next++; });
}
/// Takes the vector's memory over.
template <typename T>
NdArray<T> vector_of(std::vector<T>&& values) {
  if constexpr (std::same_as<T, bool>) {
    return NdArray<bool>(Tensor::of({std::ssize(values)}, values));
  } else {
    const auto owner = std::make_shared<std::vector<T>>(std::move(values));
    return {owner->data(), Dimensions(Shape{std::ssize(*owner)}), owner};
  }
}
/// Shares the caller's memory, which must outlive the array and its views.
template <typename T, size_t kExtent>
NdArray<T> vector_of(std::span<T, kExtent> values) {
  return {values.data(), Dimensions(Shape{std::ssize(values)})};
}
/// From nested lists: `array_of<float>({{1, 2}, {3, 4}})`. Throws InvalidArgument if they are
/// ragged.
template <typename T>
NdArray<T> array_of(detail::Nested<T> lists) {
  return detail::generate(
      lists.shape, [next = lists.values.begin()]() mutable -> T { return std::move(*next++); });
}

/// Shares the first elements of a vector, an array or a span, which must outlive the result. A
/// temporary that owns its elements is not accepted. Throws InvalidArgument if there are too few.
template <std::ranges::contiguous_range Buffer>
  requires std::ranges::borrowed_range<Buffer>
auto wrap(const Shape& shape, Buffer&& buffer) {
  detail::require_room(shape, std::ranges::ssize(buffer));
  using T = std::remove_reference_t<std::ranges::range_reference_t<Buffer>>;
  return NdArray<T>(std::ranges::data(buffer), Dimensions(shape));
}
/// Shares a tensor's elements. They must be of type T, which must be const for a read-only tensor.
template <typename T>
NdArray<T> wrap(const Tensor& tensor) {
  return NdArray<T>(tensor);
}
/// The inverse of `wrap`, which also happens implicitly.
template <NumberArray Array>
Tensor unwrap(const Array& array) {
  return array;
}

/// start, start + step, ... up to but without `stop`. The elements have the type that is given, as
/// in `arange<float>(5)`, or else that of `start + stop + step`.
template <typename T = void, typename Start, typename Stop, typename Step = int>
auto arange(Start start, Stop stop, Step step = 1) {
  using Result = std::conditional_t<std::is_void_v<T>, decltype(start + stop + step), T>;
  if constexpr (std::integral<Result>) {
    using detail::to_element;
    const NdArray<int64_t> values(detail::integer_range(
        to_element<int64_t>(start), to_element<int64_t>(stop), to_element<int64_t>(step)));
    if (values.num_elements() > 0) {  // Refuses ends that the type cannot hold.
      to_element<Result>(values.values().front());
      to_element<Result>(values.values().back());
    }
    return NdArray<Result>(unwrap(values).cast(dtype_of<Result>()));
  } else {
    return NdArray<Result>(detail::real_range(start, stop, step).cast(dtype_of<Result>()));
  }
}
template <typename T = void, typename Stop>
auto arange(Stop stop) {
  return arange<T>(0, stop);
}
/// `count` evenly spaced numbers, with both ends.
template <FloatElement T = float>
NdArray<T> linspace(double first, double last, int64_t count) {
  return NdArray<T>(detail::evenly_spaced(first, last, count).cast(dtype_of<T>()));
}

// The same Random gives the same numbers. Use `random.fork(...)` for others.

/// In [low, high).
template <std::floating_point T = float>
NdArray<T> random_uniform(const Shape& shape, const Random& random, double low = 0,
                          double high = 1) {
  return NdArray<T>(detail::uniform_tensor(dtype_of<T>(), shape, random, low, high));
}
template <std::floating_point T = float>
NdArray<T> random_normal(const Shape& shape, const Random& random, double mean = 0,
                         double deviation = 1) {
  return NdArray<T>(detail::normal_tensor(dtype_of<T>(), shape, random, mean, deviation));
}
/// In low..high-1.
NdArray<int64_t> random_integers(const Shape& shape, const Random& random, int64_t low,
                                 int64_t high);

}  // namespace weft
