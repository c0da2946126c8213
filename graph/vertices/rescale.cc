#include "weft/graph/vertices/rescale.h"

#include "weft/ops/activation.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {

Value Rescale::apply(Value x) const {
  const auto per_feature = [&](const std::vector<double>& numbers) {
    const Value row = constant(x, Tensor::of({std::ssize(numbers)}, numbers).cast(DType::F32));
    return x.rank() > 3 ? along_axis(row, x, feature_axis(x)) : row;
  };
  return x * per_feature(factors) + per_feature(offsets);
}

Rescale Rescale::inverse() const {
  Rescale result = *this;
  for (size_t i = 0; i < factors.size(); ++i) {
    result.factors[i] = 1 / factors[i];
    result.offsets[i] = -offsets[i] / factors[i];
  }
  return result;
}

}  // namespace weft::internal
