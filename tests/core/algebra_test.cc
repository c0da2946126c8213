#include <cmath>
#include <complex>
#include <numbers>

#include "tests/core/support.h"
#include "weft/core/algebra/array_algebra.h"
#include "weft/core/algebra/expression.h"
#include "weft/core/ndarray.h"

namespace weft {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using Complex = std::complex<double>;

/// The smallest field: 1 + 1 = 0.
struct Parity : Algebra<Parity, int> {
  int zero() const { return 0; }
  int one() const { return 1; }
  int add(int a, int b) const { return a ^ b; }
  int negate(int a) const { return a; }
  int multiply(int a, int b) const { return a & b; }
  int divide(int a, int /*one*/) const { return a; }
};

static_assert(Field<ArraysOf<float>> && Field<ArraysOf<BFloat16>> && Field<ArraysOf<Complex>>);
static_assert(Field<Parity> && Field<ArrayAlgebra<Parity>>);
static_assert(Ring<ArraysOf<int>> && !Field<ArraysOf<int>> && !Ring<NdArray<int>>);

TEST(ArrayAlgebra, DoesArithmeticWithArraysAndScalars) {
  const ArraysOf<double> field;
  const auto x = vector_of({1.0, 4.0});
  EXPECT_THAT(field.add(x, x.unsqueeze(1)), ElementsAre(2, 5, 5, 8));
  EXPECT_THAT(field.multiply(x, 3), ElementsAre(3, 12));
  EXPECT_THAT(field.subtract(1, x), ElementsAre(0, -3));
  EXPECT_THAT(field.divide(2, x), ElementsAre(2, 0.5));
  EXPECT_THAT(field.scale(field.negate(x), 0.5), ElementsAre(-0.5, -2));
  EXPECT_THAT(field.power(x, 0.5), ElementsAre(1, 2));
  EXPECT_EQ(field.element_algebra().max(field.element_algebra().sqrt(9), 2), 3);
}

TEST(ArrayAlgebra, MapsAndKeepsTheElementType) {
  const ArraysOf<double> field;
  const auto grid =
      field.structure_nd({2, 2}, [](const AxisVector& at) { return 10 * at[0] + at[1]; });
  EXPECT_EQ(grid, array_of<double>({{0, 1}, {10, 11}}));
  EXPECT_THAT(field.lift([](double x) { return x / 2; })(grid), ElementsAre(0, 0.5, 5, 5.5));
  EXPECT_THAT(field.map_indexed(grid, [](const AxisVector& at, double x) { return x * at[1]; }),
              ElementsAre(0, 1, 0, 11));
  EXPECT_THAT(field.zip(grid, grid.transpose(), std::minus()), ElementsAre(0, -9, 9, 0));
  EXPECT_THAT([&] { field.zip(grid, grid[0], std::plus()); }, refuses("[2,2] and [2]"));
  EXPECT_EQ(&field.wrap(field.unwrap(grid))(1, 1), &grid(1, 1));
}

TEST(ArrayAlgebra, FindsEveryExtendedFunctionByName) {
  const ArraysOf<double> field;
  const double x = 0.3;
  const std::pair<const char*, double> values[] = {{"+", x},
                                                   {"-", -x},
                                                   {"sin", std::sin(x)},
                                                   {"cos", std::cos(x)},
                                                   {"tan", std::tan(x)},
                                                   {"asin", std::asin(x)},
                                                   {"acos", std::acos(x)},
                                                   {"atan", std::atan(x)},
                                                   {"sinh", std::sinh(x)},
                                                   {"cosh", std::cosh(x)},
                                                   {"tanh", std::tanh(x)},
                                                   {"asinh", std::asinh(x)},
                                                   {"atanh", std::atanh(x)},
                                                   {"exp", std::exp(x)},
                                                   {"ln", std::log(x)},
                                                   {"sqrt", std::sqrt(x)},
                                                   {"abs", x},
                                                   {"relu", x},
                                                   {"sigmoid", 1 / (1 + std::exp(-x))}};
  for (const auto& [name, value] : values) {
    EXPECT_DOUBLE_EQ(field.unary_operation(name, scalar_of(x)).item(), value) << name;
  }
  EXPECT_THAT(field.acosh(scalar_of(2.0)), ElementsAre(DoubleEq(std::acosh(2))));
  const auto least = ArraysOf<double>().binary_operation_function("min");
  EXPECT_THAT(least(vector_of({1.0, 3.0}), scalar_of(2.0)), ElementsAre(1, 2));
  EXPECT_THAT([&] { field.unary_operation_function("Sin"); },
              refuses("algebra of f64 has no unary operation 'Sin'"));
}

TEST(ArrayAlgebra, BindsConstantsInItsShape) {
  const ArraysOf<double> field({}, {2});
  EXPECT_THAT(field.bind_symbol("pi"), ElementsAre(std::numbers::pi, std::numbers::pi));
  EXPECT_THAT(field.one(), ElementsAre(1, 1));
  EXPECT_FALSE(field.find_symbol("tau"));
  EXPECT_THAT([&] { field.bind_symbol("tau"); }, refuses("'tau'"));
}

TEST(ArrayAlgebra, AnswersForFeatures) {
  const ArraysOf<float> field;
  const auto x = of_floats({2, 3}).transpose();
  EXPECT_THAT(field.get_feature<StridesFeature>(x)->strides, ElementsAre(1, 3));
  EXPECT_FALSE(field.get_feature<ContiguityFeature>(x)->row_major);
  EXPECT_TRUE(field.get_feature<ContiguityFeature>(x)->column_major);
  EXPECT_FALSE(field.get_feature<StridesFeature>(x[seq(2, 0)]));
  EXPECT_FALSE(field.get_feature<std::string>(x));
}

TEST(ArrayAlgebra, OfIntegersIsOnlyARing) {
  const ArraysOf<int> ring;
  const Bindings<NdArray<int>> x = {{"x", vector_of({-2, 3})}};
  EXPECT_THAT(Expression("abs(x)^3 - 1").evaluate(ring, x), ElementsAre(7, 26));
  EXPECT_EQ(ring.element_algebra().add(INT32_MAX, 1), INT32_MIN);
  EXPECT_THAT([&] { Expression("x / 2").evaluate(ring, x); }, refuses("no binary operation '/'"));
  EXPECT_THAT([&] { Expression("x ^ -1").evaluate(ring, x); }, refuses("no binary operation '/'"));
  EXPECT_THAT([&] { Expression("x * 0.5").evaluate(ring, x); },
              refuses("column 5: the number 0.5"));
  EXPECT_THAT([&] { Expression("pi").evaluate(ring); }, refuses("unknown symbol"));
  EXPECT_THAT([&] { ring.sin(ring.one()); }, refuses("'sin'"));
}

TEST(ArrayAlgebra, ServesComplexNumbers) {
  const Complex i(0, 1);
  const auto z = vector_of({i, 2.0 * i});
  EXPECT_THAT(z * z + 1.0, ElementsAre(0.0, -3.0));
  const auto result =
      Expression("exp(z * pi) + ln(e) + 0.5 * z^2 / z^2").evaluate(ArraysOf<Complex>(), {{"z", z}});
  EXPECT_LT(std::abs(result(0) - 0.5) + std::abs(result(1) - 2.5), 1e-14);
  EXPECT_EQ(to_string(z), "[(0,1), (0,2)]");
}

TEST(ArrayAlgebra, UsesTheOperationsOfAUsersField) {
  const Bindings<NdArray<int>> x = {{"x", vector_of({0, 1})}};
  EXPECT_THAT(Expression("x^5 / 7 - 3 + 2 * x").evaluate(ArrayAlgebra<Parity>(), x),
              ElementsAre(1, 0));
}

double value_of(std::string_view text) {
  return Expression(text).evaluate(ScalarAlgebra<double>(), {{"x_1", 3}});
}

TEST(Expression, HasTheUsualPrecedence) {
  EXPECT_EQ(value_of("1 + 2 * x_1"), 7);
  EXPECT_EQ(value_of("8 - 4 - 2 + 8 / 4 / 2"), 3);
  EXPECT_EQ(value_of("-2^2"), -4);
  EXPECT_EQ(value_of("(-2)^2"), 4);
  EXPECT_EQ(value_of("2^3^2"), 512);
  EXPECT_EQ(value_of("2^-1 * -x_1"), -1.5);
  EXPECT_EQ(value_of("- -+1.5e1 + .5"), 15.5);
  EXPECT_EQ(value_of("\tmax (pow(2, x_1),\n-(1 - 10))"), 9);
  EXPECT_THAT(Expression("b * sin(a) + b * pi").symbols(), ElementsAre("a", "b", "pi"));
}

TEST(Expression, ErrorsPointAtTheirColumn) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "column 1: expected a number, a name or '(', but the formula ends"},
      {"1 + * 2", "formula \"1 + * 2\", column 5"},
      {"2 x_1", "column 3: expected an operator, but found 'x'"},
      {"1.2.3", "column 4"},
      {"(1 + 2", "column 7: expected an operator or ')'"},
      {"max(1, 2, 3)", "column 9"},
      {"2 ** 3", "a power is written ^"},
      {"2 × 3", "found '×'"},
      {std::string("1\0", 2), "found '\\x00'"},
      {"1e999", "column 1: the number is beyond"},
      {"1 + y", "column 5: unknown symbol 'y'; the variables are [x_1]"},
      {"1 + foo(2)", "column 5: the algebra of f64 has no unary operation 'foo'"}};
  for (const auto& example : cases)
    EXPECT_THAT([&] { value_of(example.first); }, refuses(example.second));
}

TEST(Expression, RefusesAVariableThatAConstantWouldHide) {
  const auto evaluate = [] { Expression("e").evaluate(ScalarAlgebra<float>(), {{"e", 1}}); };
  EXPECT_THAT(evaluate, refuses("'e' already names a constant"));
}

TEST(Expression, LimitsNestingButNotLength) {
  const auto nested = [](int depth) {
    return std::string(depth, '(') + "1" + std::string(depth, ')');
  };
  EXPECT_EQ(value_of(nested(Expression::kMaxDepth)), 1);
  EXPECT_THAT([&] { value_of(nested(Expression::kMaxDepth + 1)); }, refuses("more than 100 deep"));
  EXPECT_THAT([&] { value_of(std::string(1'000'000, '-')); }, refuses("more than 100 deep"));
  std::string chain = "0";
  for (int i = 0; i < 50'000; ++i) chain += "+1";
  EXPECT_EQ(value_of(chain), 50'000);
}

}  // namespace
}  // namespace weft
