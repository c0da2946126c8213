#include "weft/core/loops/loops.h"

#include <cmath>
#include <limits>
#include <random>

#include "tests/core/support.h"
#include "weft/core/loops/reduction.h"
#include "weft/core/loops/strides.h"
#include "weft/core/loops/tensor_loops.h"
#include "weft/core/random.h"
#include "weft/core/system/thread_scope.h"

namespace weft::internal {
namespace {

using testing::ElementsAre;

Tensor run(UnaryOp op, const Tensor& x) {
  Tensor result = Tensor::uninitialized(result_type(op, x.dtype()), x.shape());
  run_loop(find_unary(op, x.dtype()), result, {&x});
  return result;
}

Tensor run(BinaryOp op, const Tensor& a, const Tensor& b) {
  Tensor result =
      Tensor::uninitialized(result_type(op, a.dtype()), broadcast_shapes(a.shape(), b.shape()));
  run_loop(find_binary(op, a.dtype()), result, {&a, &b});
  return result;
}

Tensor reduce(ReduceOp op, const Tensor& source, const Shape& shape) {
  Tensor result = Tensor::uninitialized(source.dtype(), shape);
  const Reduction reduction(op, source.dtype(), source.shape(), source.strides(), shape,
                            result.strides());
  Tensor scratch = Tensor::uninitialized(DType::U8, {reduction.scratch_bytes()});
  reduction.run(source.data(), result.mutable_data(), scratch.mutable_data());
  return result;
}

template <typename T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::quiet_NaN()};
  for (const T size : {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, T{1}, T{2}, T{2.5}, T{3},
                       T(M_PI / 2), T(M_PI), T(88.5), T{89}, T{103}, T(709.5), T{711}, T{744},
                       Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

/// Whether `actual` is within `ulps` units in the last place of `exact`.
template <typename T>
bool is_close(T actual, long double exact, int ulps) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded)) return std::isnan(actual);
  if (std::isinf(rounded)) return actual == rounded;
  return std::abs(actual - rounded) <=
         ulps * std::max(std::abs(rounded) * Limits::epsilon(), Limits::denorm_min());
}

template <typename T>
void expect_unary_matches_c_library() {
  using Exact = long double;
  using enum UnaryOp;
  const std::pair<UnaryOp, Exact (*)(Exact)> functions[] = {
      {Negate, [](Exact x) { return -x; }},
      {Abs, fabsl},
      {Sign, [](Exact x) { return x > 0   ? 1
                                  : x < 0 ? -1
                                          : x; }},
      {Square, [](Exact x) { return x * x; }},
      {Reciprocal, [](Exact x) { return 1 / x; }},
      {Sqrt, sqrtl},
      {Floor, floorl},
      {Ceil, ceill},
      {Round, nearbyintl},
      {Exp, expl},
      {Expm1, expm1l},
      {Log, logl},
      {Log1p, log1pl},
      {Erf, erfl},
      {Sin, sinl},
      {Cos, cosl},
      {Tan, tanl},
      {Asin, asinl},
      {Acos, acosl},
      {Atan, atanl},
      {Sinh, sinhl},
      {Cosh, coshl},
      {Tanh, tanhl},
      {Asinh, asinhl},
      {Acosh, acoshl},
      {Atanh, atanhl},
      {Sigmoid, [](Exact x) { return 1 / (1 + expl(-x)); }},
      {Softplus, [](Exact x) { return x > 100 ? x : log1pl(expl(x)); }},
      {Relu, [](Exact x) { return x <= 0 ? 0 : x; }}};
  std::vector<T> inputs = special_values<T>();
  double size = 1e-37;
  while (size < 1e38) {
    inputs.insert(inputs.end(), {T(size), T(-size), T(1 + size), T(size - 1)});
    size *= size > 0.01 && size < 2000 ? 1.003 : 1.7;
  }
  for (const auto& [op, exact] : functions) {
    const auto results = run(op, Tensor::of({std::ssize(inputs)}, inputs)).template to_vector<T>();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (is_close(results[i], exact(inputs[i]), 4)) continue;
      ADD_FAILURE() << join_text("operation ", int{static_cast<uint8_t>(op)}, " of ", inputs[i],
                                 " gave ", results[i], ", not ", static_cast<T>(exact(inputs[i])));
      break;
    }
  }
}

TEST(Loops, FloatFunctionsMatchTheCLibraryEverywhere) { expect_unary_matches_c_library<float>(); }
TEST(Loops, DoubleFunctionsMatchTheCLibraryEverywhere) { expect_unary_matches_c_library<double>(); }

template <typename T>
void expect_binary_matches_c_library() {
  using enum BinaryOp;
  const std::pair<BinaryOp, T (*)(T, T)> functions[] = {
      {Add, [](T a, T b) { return a + b; }},
      {Subtract, [](T a, T b) { return a - b; }},
      {Multiply, [](T a, T b) { return a * b; }},
      {Divide, [](T a, T b) { return a / b; }},
      {Pow, [](T a, T b) { return std::pow(a, b); }},
      {Min, [](T a, T b) { return std::isnan(b) ? b : std::min(a, b); }},
      {Max, [](T a, T b) { return std::isnan(b) ? b : std::max(a, b); }},
      {Gate, [](T a, T b) { return b > 0 ? a : 0; }},
      {Equal, [](T a, T b) -> T { return a == b; }},
      {NotEqual, [](T a, T b) -> T { return a != b; }},
      {Less, [](T a, T b) -> T { return a < b; }},
      {LessEqual, [](T a, T b) -> T { return a <= b; }},
      {Greater, [](T a, T b) -> T { return a > b; }},
      {GreaterEqual, [](T a, T b) -> T { return a >= b; }}};
  const std::vector<T> inputs = special_values<T>();
  const int64_t count = std::ssize(inputs);
  const Tensor row = Tensor::of({count}, inputs);
  for (const auto& [op, exact] : functions) {
    const auto results = run(op, row.reshape({count, 1}), row).template to_vector<T>();
    for (int64_t i = 0; i < count * count; ++i) {
      const T a = inputs[i / count];
      const T b = inputs[i % count];
      ASSERT_TRUE(is_close(results[i], exact(a, b), op == Pow ? 1 : 0)) << join_text(
          "operation ", int{static_cast<uint8_t>(op)}, " of ", a, " and ", b, " gave ", results[i]);
    }
  }
}

TEST(Loops, BinaryFunctionsMatchTheCLibraryAtSpecialValues) {
  expect_binary_matches_c_library<float>();
  expect_binary_matches_c_library<double>();
}

TEST(Loops, ClassifySpecialValues) {
  const std::vector<float> inputs = special_values<float>();
  for (const DType dtype : {DType::F32, DType::F64}) {
    const Tensor source = Tensor::of({std::ssize(inputs)}, inputs).cast(dtype);
    const auto is_nan = run(UnaryOp::IsNan, source).to_vector<bool>();
    const auto is_finite = run(UnaryOp::IsFinite, source).to_vector<bool>();
    for (size_t i = 0; i < inputs.size(); ++i) {
      EXPECT_EQ(is_nan[i], std::isnan(inputs[i]));
      EXPECT_EQ(is_finite[i], std::isfinite(inputs[i]));
    }
  }
}

TEST(Loops, IntegersWrapAndTruncate) {
  const Tensor a = Tensor::of<int32_t>({3}, {INT32_MIN, -7, 2});
  const Tensor b = Tensor::of<int32_t>({3}, {-1, 2, 10});
  EXPECT_THAT(run(BinaryOp::Add, a, b).to_vector<int>(), ElementsAre(INT32_MAX, -5, 12));
  EXPECT_THAT(run(BinaryOp::Divide, a, b).to_vector<int>(), ElementsAre(INT32_MIN, -3, 0));
  EXPECT_THAT(run(BinaryOp::Pow, a, b).to_vector<int>(), ElementsAre(0, 49, 1024));
  EXPECT_THAT(run(UnaryOp::Sign, a).to_vector<int>(), ElementsAre(-1, -1, 1));
  EXPECT_THAT(run(UnaryOp::IsFinite, a).to_vector<bool>(), ElementsAre(true, true, true));
  EXPECT_THAT([&] { run(BinaryOp::Divide, b, Tensor::scalar(0)); }, refuses("-1 / 0"));
}

TEST(Loops, UndefinedOperationsHaveNoFunction) {
  EXPECT_EQ(find_unary(UnaryOp::Exp, DType::I32), nullptr);
  EXPECT_EQ(find_unary(UnaryOp::Not, DType::BF16), nullptr);
  EXPECT_EQ(find_binary(BinaryOp::Add, DType::Bool), nullptr);
  EXPECT_EQ(find_binary(BinaryOp::And, DType::F32), nullptr);
}

/// Makes views of small integers with random layouts, and reads them without the loops.
class RandomViews : public testing::Test {
 protected:
  int64_t pick(std::initializer_list<int64_t> choices) {
    return choices.begin()[engine_() % choices.size()];
  }
  DType pick_type() { return static_cast<DType>(1 + engine_() % 12); }

  Shape pick_shape(int64_t most_elements) {
    AxisVector sizes;
    for (int64_t axes = pick({0, 1, 2, 2, 2, 3, 4}); axes > 0; --axes) {
      const int64_t size = pick({1, 2, 3, 7, 8, 16, 17, 33, 70, 300, 1100, 4200});
      if (size <= most_elements / Shape(sizes).num_elements()) sizes.push_back(size);
    }
    return Shape(sizes);
  }

  Tensor pick_view(DType dtype, const Shape& shape, bool may_repeat) {
    AxisVector order;
    for (int axis = 0; axis < shape.rank(); ++axis) order.insert(0, axis);
    if (pick({0, 1}) == 1) std::ranges::shuffle(order, engine_);
    Strides strides = order;
    int64_t extent = 1;
    int64_t start = 0;
    for (const int64_t axis : order) {
      const int64_t step = pick({1, 1, 1, 1, 1, 2, -1, may_repeat ? 0 : 1});
      strides[axis] = step * extent;
      if (step < 0) start += (shape[axis] - 1) * extent;
      if (step != 0) extent *= shape[axis] * std::abs(step);
    }
    std::vector<uint8_t> values(extent);
    for (uint8_t& value : values) value = engine_() % 50;
    Tensor memory = Tensor::of({extent}, values).cast(dtype);
    return Tensor::view(dtype, shape, strides, memory.rows(start, extent).mutable_data(),
                        memory.owner());
  }

  static double read(const Tensor& tensor, const AxisVector& at) {
    return dispatch(tensor.dtype(), [&]<typename T>() -> double {
      return static_cast<const T*>(tensor.data())[offset_of(at, tensor.strides())];
    });
  }

  std::mt19937 engine_{1};
  ThreadScope threads_{3};
};

TEST_F(RandomViews, LoopsMatchElementByElementArithmetic) {
  for (int trial = 0; trial < 400; ++trial) {
    const Shape shape = pick_shape(trial % 40 == 0 ? 150'000 : 2500);
    const DType dtype = trial % 2 == 0 ? DType::F32 : pick_type();
    const Tensor a = pick_view(dtype, shape, true);
    const Tensor b = pick_view(dtype, shape, true);
    Tensor sum = pick_view(dtype, shape, false);
    Tensor less = pick_view(DType::Bool, shape, false);
    Tensor least = pick_view(dtype, shape, false);
    Tensor copy = pick_view(trial % 3 == 0 ? pick_type() : dtype, shape, false);
    copy.copy_from(a);
    sum.copy_from(a);
    run_loop(find_binary(BinaryOp::Add, dtype), sum, {&sum, &b});
    run_loop(find_unary(UnaryOp::Abs, dtype), sum, {&sum});
    run_loop(find_binary(BinaryOp::Less, dtype), less, {&a, &b});
    run_loop(find_select(dtype), least, {&less, &a, &b});
    for (int64_t i = 0; i < shape.num_elements(); ++i) {
      const AxisVector at = coordinates_of(i, shape.sizes());
      const double x = read(a, at);
      const double y = read(b, at);
      ASSERT_TRUE(read(copy, at) == x && read(sum, at) == x + y &&
                  read(least, at) == std::min(x, y))
          << "trial " << trial << ", element " << i << " of " << describe(a);
    }
  }
}

TEST_F(RandomViews, ReductionsMatchElementByElementArithmetic) {
  for (int trial = 0; trial < 400; ++trial) {
    const Shape shape = pick_shape(trial % 25 == 0 ? 400'000 : 5000);
    const Tensor source = pick_view(trial % 2 == 0 ? DType::F32 : pick_type(), shape, true);
    AxisVector kept = shape.sizes();
    for (int64_t& size : kept) size = pick({1, size});
    const Strides targets = broadcast_strides(Shape(kept), row_major_strides(Shape(kept)), shape);
    std::vector<int64_t> sums(Shape(kept).num_elements());
    std::vector<int64_t> minima(sums.size(), 99);
    std::vector<int64_t> maxima(sums.size());
    for (int64_t i = 0; i < shape.num_elements(); ++i) {
      const AxisVector at = coordinates_of(i, shape.sizes());
      const auto value = static_cast<int64_t>(read(source, at));
      const int64_t target = offset_of(at, targets);
      sums[target] += value;
      minima[target] = std::min(minima[target], value);
      maxima[target] = std::max(maxima[target], value);
    }
    for (const auto& [op, expected] :
         {std::pair{ReduceOp::Sum, sums}, {ReduceOp::Min, minima}, {ReduceOp::Max, maxima}}) {
      ASSERT_TRUE(identical(reduce(op, source, Shape(kept)),
                            Tensor::of(Shape(kept), expected).cast(source.dtype())))
          << join_text("trial ", trial, ": ", describe(source), source.strides(), " to ", kept);
    }
  }
}

TEST(Reduction, SumsTwentyMillionOnesExactly) {
  const Tensor ones = Tensor::full(DType::F32, {40'000'000}, 1);
  EXPECT_EQ(reduce(ReduceOp::Sum, ones.rows(0, 20'000'000), {1}).item<float>(), 2e7);
  EXPECT_THAT(reduce(ReduceOp::Sum, ones.reshape({20'000'000, 2}), {1, 2}).to_vector<float>(),
              ElementsAre(2e7, 2e7));
}

TEST(Reduction, GivesTheSameBitsOnAnyNumberOfThreads) {
  Tensor source = Tensor::uninitialized(DType::F32, {1500, 700});
  Random(1).fill_normal(source.mutable_values<float>());
  for (const Shape& shape : {Shape{1, 1}, Shape{1, 700}, Shape{1500, 1}}) {
    const auto sum_on = [&](int threads) {
      const ThreadScope scope(threads);
      return reduce(ReduceOp::Sum, source, shape);
    };
    EXPECT_TRUE(identical(sum_on(1), sum_on(5)));
  }
}

TEST(Reduction, ExtremesKeepNanWhereverItIs) {
  for (int position = 0; position < 150; ++position) {
    Tensor source = Tensor::zeros(DType::F32, {3, 50});
    source.mutable_values<float>()[position] = NAN;
    EXPECT_TRUE(std::isnan(reduce(ReduceOp::Max, source, {1, 1}).item<float>()));
    EXPECT_TRUE(std::isnan(reduce(ReduceOp::Min, source, {1, 50}).values<float>()[position % 50]));
  }
}

TEST(Reduction, OfNoElementsIsTheIdentityOrRefused) {
  const Tensor empty = Tensor::zeros(DType::F32, {0, 2});
  EXPECT_THAT(reduce(ReduceOp::Sum, empty, {1, 2}).to_vector<int>(), ElementsAre(0, 0));
  EXPECT_THAT(reduce(ReduceOp::Product, empty, {1, 2}).to_vector<int>(), ElementsAre(1, 1));
  EXPECT_EQ(reduce(ReduceOp::Max, empty, {0, 1}).num_elements(), 0);
  EXPECT_THAT([&] { reduce(ReduceOp::Max, empty, {1, 2}); }, refuses("maximum of no elements"));
}

}  // namespace
}  // namespace weft::internal
