#include "weft/ops/array_matmul.h"

#include <algorithm>

#include "weft/ops/select.h"

namespace weft {
namespace {

/// With leading axes of size 1.
Tensor raised_to(const Tensor& matrices, int rank) {
  return matrices.reshape(
      matrices.shape().prepend(Shape(AxisVector::filled(rank - matrices.rank(), 1))));
}

}  // namespace

Tensor detail::multiply_matrices(const Tensor& left, const Tensor& right) {
  const auto place = [&] {
    return join_text("matmul of ", describe(left), " and ", describe(right));
  };
  return with_context(place, [&] {
    if (left.rank() == 0 || right.rank() == 0)
      throw InvalidArgument("a scalar is no matrix; use *");
    const int rank = std::max({left.rank(), right.rank(), 2});
    const Tensor a = raised_to(left, rank);
    const Tensor b =
        raised_to(right.rank() == 1 ? right.reshape(right.shape().append({1})) : right, rank);
    if (a.shape()[-1] != b.shape()[-2]) {
      throw InvalidArgument("the left has ", a.shape()[-1], " columns, but the right has ",
                            b.shape()[-2], " rows");
    }
    Shape shape = broadcast_shapes(a.shape().take(rank - 2), b.shape().take(rank - 2));
    const Tensor product =
        internal::multiply_now(a, b, shape.append({a.shape()[-2], b.shape()[-1]}));
    if (left.rank() > 1) shape = shape.append({a.shape()[-2]});
    if (right.rank() > 1) shape = shape.append({b.shape()[-1]});
    return product.cast(left.dtype()).reshape(shape);
  });
}

}  // namespace weft
