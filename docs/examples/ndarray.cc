// The code of docs/ndarray.md.
#include <algorithm>
#include <complex>
#include <iostream>
#include <source_location>

#include "weft/weft.h"

using namespace weft;

namespace {

/// Ends the program if the manual says something untrue.
void check(bool holds, std::source_location place = std::source_location::current()) {
  if (!holds) throw Error("line ", place.line(), " does not hold");
}

void standardise() {
  NdArray<float> table = array_of<float>({{1, 10}, {2, 20}, {3, 60}});
  NdArray<float> scaled = (table - mean(table, 0)) / sqrt(variance(table, 0));
  std::cout << scaled << '\n';
  check(to_string(scaled) ==
        "[[-1.22474, -0.92582],\n [       0, -0.46291],\n [ 1.22474,  1.38873]]");
}

void make_arrays() {
  std::vector<float> samples = {1, 2, 3, 4, 5, 6};
  auto shared = wrap({2, 3}, samples);
  auto owned = shared.clone();
  shared(0, 0) = 100;
  check(samples[0] == 100 && owned(0, 0) == 1);
}

void take_views() {
  auto grid = arange(12).reshape({3, 4});
  check(grid[-1] == vector_of({8, 9, 10, 11}));
  check(grid.slice(flip(), 0) == vector_of({8, 4, 0}));

  grid.slice(seq(0, 2), even()).fill(-1);
  grid[1] += 100;
  for (auto row : grid.elements()) std::ranges::sort(row);
  check(grid == array_of<int>({{-1, -1, 1, 3}, {104, 105, 106, 107}, {-1, -1, 9, 11}}));

  Dimension rows = grid[flip()].dimension(0);
  check(rows.num_elements() == 3 && rows.element_size() == 4 && rows.position_of(0) == 8);
}

void compute() {
  auto scores = array_of<float>({{1, 3, 2}, {9, 0, -4}});
  auto weights = exp(scores - max(scores, 1, true));
  weights /= sum(weights, 1, true);
  check(allclose(sum(weights, 1), ones({2})));
  check(argmax(weights, 1) == array_of<int64_t>({1, 0}));
  check(sum(where(scores > 2, scores, 0)) == 12);
}

void exchange_arrays() {
  auto x = linspace(0, 1, 5);
  save_npz({{"x", x}, {"y", sin(x)}}, "arrays.npz");
  NdArray<float> loaded = wrap<float>(load_npz("arrays.npz").at("x"));
  check(loaded == x);
  check(from_dlpack(to_dlpack(x)).data() == &x(0));
}

void use_algebras() {
  ArraysOf<double> field;
  auto a = vector_of({1.0, 2.0});
  auto b = field.zero();
  check(field.binary_operation("max", a, field.number(1.5)) == vector_of({1.5, 2.0}));
  check(allclose(field.cos(field.bind_symbol("pi")), scalar_of(-1)));

  Expression formula("a * sigmoid(b) + 0.5");
  check(formula.evaluate(field, {{"a", a}, {"b", b}}) == vector_of({1.0, 1.5}));

  using Complex = std::complex<double>;
  auto z = vector_of({Complex(0, 1), Complex(1, 1)});
  check(Expression("z * z + 1").evaluate(ArraysOf<Complex>(), {{"z", z}}) == z * z + 1.0);
}

/// The integers modulo the prime 13.
struct Modulo13 : Algebra<Modulo13, int> {
  int zero() const { return 0; }
  int one() const { return 1; }
  int add(int a, int b) const { return (a + b) % 13; }
  int negate(int a) const { return (13 - a) % 13; }
  int multiply(int a, int b) const { return a * b % 13; }
  int divide(int a, int b) const {
    if (b == 0) throw InvalidArgument("division by zero");
    return multiply(a, power(b, 11));  // Fermat's little theorem
  }
};

void use_own_field() {
  ArrayAlgebra<Modulo13> modular;
  auto n = vector_of({2, 5, 12});
  check(modular.divide(1, n) == vector_of({7, 8, 12}));
  check(Expression("n^12 - 3").evaluate(modular, {{"n", n}}) == full({3}, 11));
}

void use_formula_in_a_graph() {
  GraphBuilder g;
  auto x = g.input("x", {"batch", 2});
  auto gate = g.input("gate", {2});
  Model model(g.build({g.add("gated", ExpressionVertex{"a * sigmoid(b) + 0.5"}, x, gate)}));
  Tensor gated = model.run({{"x", ones({3, 2})}, {"gate", zeros({2})}}).at("gated");
  check(wrap<float>(gated) == ones({3, 2}));
}

}  // namespace

int main() {
  standardise();
  make_arrays();
  take_views();
  compute();
  exchange_arrays();
  use_algebras();
  use_own_field();
  use_formula_in_a_graph();
}
