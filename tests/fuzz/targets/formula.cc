#include "tests/fuzz/support/target.h"
#include "weft/core/algebra/expression.h"
#include "weft/core/algebra/scalar_algebra.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/expression.h"

void weft::fuzz::feed(std::string_view bytes) {
  const Expression formula(bytes);
  std::ignore = formula.symbols();
  attempt([&] { formula.evaluate(ScalarAlgebra<double>(), {{"x", 2}, {"y", -0.5}}); });
  GraphBuilder g;
  const ExpressionVertex vertex{.formula = std::string(bytes)};
  exercise(g.build({g.add("formula", vertex, g.input("x", {2, 3}), g.input("y", {3}))}));
}
