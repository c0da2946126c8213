// A tensor's elements in the few types that text needs.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "weft/core/error.h"
#include "weft/core/tensor.h"

namespace weft::tasks {

/// In row-major order, and without loss.
class Elements {
 public:
  explicit Elements(const Tensor& tensor) {
    if (tensor.dtype() == DType::F64) {
      values_ = tensor.to_vector<double>();
    } else if (tensor.dtype() == DType::U64) {
      values_ = tensor.to_vector<uint64_t>();
    } else if (is_floating(tensor.dtype())) {
      values_ = tensor.to_vector<float>();
    } else {
      values_ = tensor.to_vector<int64_t>();
    }
  }

  /// Returns `visitor(element)`.
  decltype(auto) visit(int64_t index, const auto& visitor) const {
    return std::visit([&](const auto& values) { return visitor(values[index]); }, values_);
  }

  /// The shortest digits that read back as the same number.
  std::string text(int64_t index) const {
    return visit(index, [](auto value) { return join_text(value); });
  }

 private:
  std::variant<std::vector<float>, std::vector<double>, std::vector<int64_t>, std::vector<uint64_t>>
      values_;
};

/// The number of elements under one position of the first axis.
inline int64_t row_width(const Tensor& tensor) {
  return tensor.rank() == 0 ? 1 : tensor.shape().with_size(0, 1).num_elements();
}

}  // namespace weft::tasks
