#include "weft/core/internal/pool.h"

#include <gmock/gmock.h>

namespace weft::internal {
namespace {

TEST(Pool, GivesAlignedTensorsThatDoNotOverlapAndOutliveIt) {
  std::vector<Tensor> tensors;
  {
    Pool pool;
    // Together they fill more than one chunk.
    for (int i = 0; i < 60; ++i) {
      const Shape shape{7, 1 + i * 997};
      tensors.push_back(pool.take(DType::F32, shape));
      tensors.back().copy_from(Tensor::full(DType::F32, shape, i));
    }
  }
  int neighbours = 0;
  for (int i = 0; i < 60; ++i) {
    const std::span<const float> values = tensors[i].values<float>();
    EXPECT_EQ(reinterpret_cast<uintptr_t>(values.data()) % 64, 0);
    EXPECT_EQ(values.front(), i);
    EXPECT_EQ(values.back(), i);
    const auto& owner = tensors[i].owner();
    neighbours += owner.use_count() > 1 ? 1 : 0;
  }
  EXPECT_GT(neighbours, 30);
}

}  // namespace
}  // namespace weft::internal
