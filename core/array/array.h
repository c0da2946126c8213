// NdArray<T>: the typed array that people compute with.
#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/array/iterators.h"
#include "weft/core/array/kernels.h"
#include "weft/core/array/scalars.h"
#include "weft/core/array/storage.h"

namespace weft {
namespace detail {

/// An array that owns what `next()` returns when called once per element, in row-major order.
template <typename Next>
auto generate(const Shape& shape, Next next) {
  using T = std::remove_cvref_t<decltype(next())>;
  if constexpr (Element<T>) {
    Tensor tensor = Tensor::uninitialized(dtype_of<T>(), shape);
    for (T& value : tensor.mutable_values<T>()) value = next();
    return NdArray<T>(tensor);
  } else {
    auto values = std::make_shared<std::vector<T>>(vector_with_room<T>(shape));
    for (int64_t left = shape.num_elements(); left > 0; --left) values->push_back(next());
    T* const origin = values->data();
    return NdArray<T>(origin, Dimensions(shape), std::move(values));
  }
}

/// Moves `coordinates` on to the next element in row-major order.
inline void advance(AxisVector& coordinates, const Shape& shape) {
  for (size_t axis = coordinates.size(); axis-- > 0;) {
    if (++coordinates[axis] < shape.sizes()[axis]) return;
    coordinates[axis] = 0;
  }
}

}  // namespace detail

/// A view of shared elements of any type. As with std::span, a copy shares them, `clone` copies
/// them, and it is `NdArray<const T>` that forbids writing, not `const NdArray<T>`. Any number of
/// threads may read one; writing needs the caller's own locking.
template <typename T>
class NdArray {
  static constexpr bool kWritable = !std::is_const_v<T>;

 public:
  using value_type = std::remove_const_t<T>;
  using iterator = detail::Iterator<detail::ScalarCursor<T>>;

  /// An array of shape [0].
  NdArray() : dimensions_(Shape{0}) {}
  /// Views the memory in which `dimensions` count from `origin`, and holds `owner` meanwhile.
  NdArray(T* origin, Dimensions dimensions, std::shared_ptr<void> owner = nullptr)
      : origin_(origin), dimensions_(std::move(dimensions)), owner_(std::move(owner)) {}
  /// What `wrap<T>(tensor)` returns. Throws InvalidArgument unless the elements are of this type,
  /// or if T is writable and the tensor is not.
  template <std::same_as<Tensor> Source>
    requires Element<value_type>
  explicit NdArray(const Source& tensor)
      : origin_(static_cast<T*>(detail::origin_of(tensor, dtype_of<value_type>(), kWritable))),
        dimensions_(tensor.shape(), tensor.strides()),
        owner_(tensor.owner()) {}
  template <std::same_as<value_type> Writable>
    requires(!kWritable)
  NdArray(const NdArray<Writable>& array)
      : NdArray(array.origin_, array.dimensions_, array.owner_) {}

  NdArray(const NdArray&) = default;
  NdArray(NdArray&&) noexcept = default;
  ~NdArray() = default;
  /// Assignment makes a variable view other elements. To write through a view, use `copy_from` or
  /// `fill`: `a[0] = b` would change nothing, so it does not compile.
  NdArray& operator=(const NdArray&) & = default;
  NdArray& operator=(NdArray&&) & noexcept = default;

  /// The same elements with no copy, unless `seq` or `hyperslab` chose them.
  operator Tensor() const
    requires Element<value_type>
  {
    Tensor tensor = detail::to_tensor(dtype_of<value_type>(), origin_, dimensions_, owner_);
    if constexpr (!kWritable) tensor = tensor.read_only();
    return tensor;
  }

  const Shape& shape() const { return dimensions_.shape(); }
  int rank() const { return shape().rank(); }
  int64_t num_elements() const { return dimensions_.num_elements(); }
  const Dimensions& dimensions() const { return dimensions_; }
  const Dimension& dimension(int64_t axis) const { return dimensions_[axis]; }
  /// Whether the elements lie in row-major order without gaps.
  bool is_contiguous() const { return dimensions_.is_contiguous(); }

  // Elements.

  /// Takes one coordinate per axis, none negative. Throws OutOfRange.
  template <std::integral... Coordinates>
  T& operator()(Coordinates... coordinates) const {
    const std::array<int64_t, sizeof...(coordinates)> all{static_cast<int64_t>(coordinates)...};
    return origin_[dimensions_.position_of(all)];
  }
  T& operator()(const AxisVector& coordinates) const {
    return origin_[dimensions_.position_of(coordinates)];
  }
  /// The only element. Throws InvalidArgument unless there is exactly one.
  value_type item() const {
    if (num_elements() != 1) throw InvalidArgument("shape ", shape(), " is not of one element");
    return *begin();
  }
  /// The elements in row-major order. Iterators last until this object is moved or destroyed.
  iterator begin() const { return iterator({origin_, dimensions_}, 0); }
  iterator end() const { return iterator({origin_, dimensions_}, num_elements()); }
  std::vector<value_type> to_vector() const { return {begin(), end()}; }
  /// The elements in place. Throws InvalidArgument unless the array is contiguous.
  std::span<T> values() const {
    if (!is_contiguous())
      throw InvalidArgument("this view of shape ", shape(), " is not contiguous; clone it");
    return {origin_ + dimensions_.run_at(0).position, static_cast<size_t>(num_elements())};
  }

  // Views, which write through and keep the elements alive.

  /// Applies the indices to the axes from the left, and keeps the axes that are left over.
  NdArray slice(std::span<const Index> indices) const { return view(dimensions_.slice(indices)); }
  template <std::convertible_to<Index>... Indices>
  NdArray slice(Indices... indices) const {
    return slice(std::array<Index, sizeof...(indices)>{Index(std::move(indices))...});
  }
  NdArray operator[](const Index& index) const { return slice(std::span(&index, 1)); }
  /// The range of the sub-arrays that lie below axes 0..axis: `elements(0)` gives a matrix's rows.
  detail::SubArrays<NdArray> elements(int64_t axis = 0) const {
    return {*this, normalize_axis(axis, rank()) + 1};
  }
  /// With the axes reversed.
  NdArray transpose() const { return view(dimensions_.transpose()); }
  /// Axis i of the result is axis `order[i]`.
  NdArray transpose(const AxisVector& order) const { return view(dimensions_.transpose(order)); }
  /// The same elements in row-major order: a view where the strides allow one, else a copy.
  /// One size may be -1, for whatever is left.
  NdArray reshape(const Shape& shape) const {
    if (std::optional<Dimensions> reshaped = dimensions_.reshape(shape))
      return view(std::move(*reshaped));
    return clone().reshape(shape);
  }
  /// Read-only, because its elements repeat.
  NdArray<const T> broadcast_to(const Shape& shape) const {
    return {origin_, dimensions_.broadcast_to(shape), owner_};
  }
  /// Without one axis of size 1, or without all of them.
  NdArray squeeze(std::optional<int64_t> axis = {}) const {
    return view(dimensions_.squeeze(axis));
  }
  /// With a new axis of size 1, which is `axis` of the result.
  NdArray unsqueeze(int64_t axis) const { return view(dimensions_.unsqueeze(axis)); }
  NdArray<const T> read_only() const { return *this; }

  // Copies, which are contiguous and share nothing.

  NdArray<value_type> clone() const {
    if constexpr (Element<value_type>) {
      return cast<value_type>();
    } else {
      return map([](const T& value) { return value; });
    }
  }
  /// Numbers convert as in `Tensor::cast`, and other types as by static_cast.
  template <typename U>
  NdArray<U> cast() const {
    if constexpr (Element<value_type> && Element<U>) {
      Tensor copy = Tensor::uninitialized(dtype_of<U>(), shape());
      copy.copy_from(*this);
      return NdArray<U>(copy);
    } else {
      return map([](const T& value) { return static_cast<U>(value); });
    }
  }
  /// The results of `function(element)`, which is called in row-major order on this thread.
  template <typename Function>
  auto map(Function function) const {
    return detail::generate(
        shape(), [&, next = begin()]() mutable { return function(std::as_const(*next++)); });
  }
  /// The same for `function(coordinates, element)`.
  template <typename Function>
  auto map_indexed(Function function) const {
    AxisVector coordinates = AxisVector::filled(rank(), 0);
    return map([&](const T& value) {
      auto result = function(std::as_const(coordinates), value);
      detail::advance(coordinates, shape());
      return result;
    });
  }

  // Writing.

  /// Overwrites the elements with `source`, broadcast to this shape. The two may overlap.
  void copy_from(const NdArray<const T>& source) const
    requires kWritable
  {
    if constexpr (Element<T>) {
      detail::assign(dtype_of<T>(), origin_, dimensions_, source);
    } else {
      iterator next = begin();
      for (T& value : source.broadcast_to(shape()).clone()) *next++ = std::move(value);
    }
  }
  template <ScalarFor<value_type> Scalar>
    requires kWritable
  void fill(const Scalar& scalar) const {
    const T value = detail::to_element<T>(scalar);
    copy_from({&value, Dimensions(Shape{})});
  }

  /// Whether the shapes and all elements are equal. `equal` compares element by element.
  template <typename U>
    requires std::same_as<const T, const U>
  bool operator==(const NdArray<U>& other) const {
    if (shape() != other.shape()) return false;
    if constexpr (Element<value_type>) {
      return detail::all_equal(*this, other);
    } else {
      auto next = other.begin();
      for (const T& value : *this) {
        if (!(value == *next++)) return false;
      }
      return true;
    }
  }

 private:
  template <typename>
  friend class NdArray;
  friend class detail::SubArrays<NdArray>;

  NdArray view(Dimensions dimensions) const { return {origin_, std::move(dimensions), owner_}; }

  T* origin_ = nullptr;
  Dimensions dimensions_;
  std::shared_ptr<void> owner_;
};

/// The results of `function(l, r)` for each pair of elements. The shapes must be the same.
template <typename Left, typename Right, typename Function>
auto zip(const NdArray<Left>& left, const NdArray<Right>& right, Function function) {
  if (left.shape() != right.shape()) {
    throw InvalidArgument("cannot zip shapes ", left.shape(), " and ", right.shape());
  }
  return left.map([&, next = right.begin()](const Left& value) mutable {
    return function(value, std::as_const(*next++));
  });
}

/// `at` and `seq` for positions held in an array of rank 0 and 1.
template <typename T>
  requires std::integral<T> && (!std::same_as<const T, const bool>)
Index at(const NdArray<T>& position, bool keep_axis = false) {
  return at(detail::to_element<int64_t>(position()), keep_axis);
}
template <typename T>
  requires std::integral<T> && (!std::same_as<const T, const bool>)
Index seq(const NdArray<T>& positions) {
  if (positions.rank() != 1)
    throw InvalidArgument("seq takes a vector, not shape ", positions.shape());
  return seq(std::vector<int64_t>(positions.begin(), positions.end()));
}

}  // namespace weft
