// What is known of a tensor before a graph runs.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/core/tensor.h"

namespace weft {

/// The size of one axis: a number, a name such as "batch" that stands for the same number wherever
/// it appears, or unknown until the graph runs.
class Size {
 public:
  Size() = default;
  template <std::integral Number>
  Size(Number number) : number_(static_cast<int64_t>(number)) {}
  Size(const char* name) : name_(name) {}
  Size(std::string name) : name_(std::move(name)) {}

  bool is_number() const { return number_.has_value(); }
  bool is_name() const { return !name_.empty(); }
  /// Throws InvalidArgument unless it is a number.
  int64_t number() const;
  /// Empty unless it is a name.
  const std::string& name() const { return name_; }

  friend bool operator==(const Size& left, const Size& right) = default;

 private:
  std::optional<int64_t> number_;
  std::string name_;
};

using Sizes = std::vector<Size>;

/// An element type and one Size per axis.
struct TensorType {
  DType dtype = DType::F32;
  Sizes sizes;
  /// The elements of a small integer tensor, as far as they are known. Shapes travel this way.
  /// weft fills it in, and how much it knows may grow.
  std::optional<Sizes> contents;

  static TensorType of(DType dtype, const Shape& shape);
  static TensorType of(const Tensor& tensor);

  int rank() const { return static_cast<int>(sizes.size()); }
  /// A negative axis counts from the end. Throws OutOfRange.
  const Size& operator[](int64_t axis) const;
  /// Whether every size is a number.
  bool is_concrete() const;
  /// Throws InvalidArgument unless it is concrete.
  Shape shape() const;

  friend bool operator==(const TensorType& left, const TensorType& right) = default;
};

/// "64", "batch" or "?".
std::string to_string(const Size& size);
/// Such as "f32[batch,10]".
std::string to_string(const TensorType& type);

}  // namespace weft
