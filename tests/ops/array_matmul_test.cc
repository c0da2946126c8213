#include "weft/ops/array_matmul.h"

#include "tests/core/support.h"
#include "weft/core/ndarray.h"

namespace weft {
namespace {

template <typename T>
class ArrayMatmul : public testing::Test {};
using Elements = testing::Types<float, double, int16_t, BFloat16>;
TYPED_TEST_SUITE(ArrayMatmul, Elements, );

TYPED_TEST(ArrayMatmul, MultipliesMatricesAndVectors) {
  using T = TypeParam;
  const auto matrix = array_of<T>({{1, 2, 3}, {4, 5, -6}});
  EXPECT_EQ(matmul(matrix, matrix.transpose()), array_of<T>({{14, -4}, {-4, 77}}));
  EXPECT_EQ(matmul(matrix, matrix[0]), array_of<T>({14, -4}));
  EXPECT_EQ(matmul(matrix.slice(all(), 1), matrix), array_of<T>({22, 29, -24}));
  EXPECT_EQ(matmul(matrix[0], matrix[0][flip()]), array_of<T>(10));
  EXPECT_EQ(matmul(zeros<T>({2, 0}), zeros<T>({0, 3})), zeros<T>({2, 3}));
}

TYPED_TEST(ArrayMatmul, BroadcastsBatchesOfAnyViews) {
  const auto draw = [](const Shape& shape) {
    return random_integers(shape, Random(1), -3, 4).cast<TypeParam>();
  };
  const auto right = draw({3, 5, 18}).transpose({0, 2, 1});
  for (const auto& left :
       {draw({2, 1, 7, 18}), draw({18, 7, 2}).transpose().unsqueeze(1)[flip()]}) {
    // Small integers, so that every type holds the sums exactly.
    const auto expected = sum(left.unsqueeze(-1) * right.unsqueeze(-3), -2);
    EXPECT_EQ(matmul(left, right), expected.template cast<TypeParam>());
  }
}

TEST(ArrayMatmulShapes, ThatDoNotFitAreRefused) {
  EXPECT_THAT(([] { matmul(ones({2, 3}), ones({2, 3})); }),
              refuses("f32[2,3]: the left has 3 columns, but the right has 2 rows"));
  EXPECT_THAT(([] { matmul(ones({2, 1, 1}), ones({3, 1, 1})); }), refuses("do not broadcast"));
  EXPECT_THAT(([] { matmul(ones({}), ones({1})); }), refuses("scalar"));
}

}  // namespace
}  // namespace weft
