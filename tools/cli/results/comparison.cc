#include "tools/cli/results/comparison.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "tools/cli/output/text.h"
#include "tools/cli/results/elements.h"

namespace weft::cli {
namespace {

struct Worst {
  int64_t index = 0;
  double difference = 0;
  double allowed = 0;
  /// The number of elements that are off by more than is allowed.
  int64_t beyond = 0;
};

/// A long double holds every 64-bit integer exactly.
long double element(const Elements& elements, int64_t index) {
  return elements.visit(index, [](auto value) { return static_cast<long double>(value); });
}

/// NaN equals NaN, and is infinitely far from all else.
double distance(long double left, long double right) {
  if (left == right || (std::isnan(left) && std::isnan(right))) return 0;
  return std::isnan(left - right) ? HUGE_VAL : static_cast<double>(std::abs(left - right));
}

Tolerance settle(const Tolerance& given, DType dtype, const Tensor& expected) {
  if (!is_floating(dtype)) return {0, 0};
  if (given.absolute || given.relative) {
    return {given.absolute.value_or(0), given.relative.value_or(0)};
  }
  double largest = 0;
  for (const double value : expected.to_vector<double>()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return {largest * (element_bytes(dtype) == 2 ? 2e-3 : 1e-4), 0};
}

Worst find_worst(const Elements& found, const Elements& expected, int64_t count,
                 const Tolerance& tolerance) {
  Worst worst;
  int64_t beyond = 0;
  for (int64_t i = 0; i < count; ++i) {
    const long double wanted = element(expected, i);
    const double size = std::isfinite(wanted) ? static_cast<double>(std::abs(wanted)) : 0;
    const Worst here = {i, distance(element(found, i), wanted),
                        *tolerance.absolute + *tolerance.relative * size};
    beyond += here.difference > here.allowed ? 1 : 0;
    if (i == 0 || here.difference - here.allowed > worst.difference - worst.allowed) worst = here;
  }
  worst.beyond = beyond;
  return worst;
}

AxisVector position_of(int64_t index, const Shape& shape) {
  AxisVector position = shape.sizes();
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    position[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

/// The cells after the name. The first is "ok" or says what is wrong.
Row judge(const Tensor& output, const Tensor& reference, const Tolerance& tolerance) {
  if (output.shape() != reference.shape()) {
    return {"wrong shape", "", describe(output), describe(reference)};
  }
  const int64_t count = output.num_elements();
  if (count == 0) return {"ok"};
  const Elements found(output);
  const Elements expected(reference);
  const Worst worst =
      find_worst(found, expected, count, settle(tolerance, output.dtype(), reference));
  return {worst.beyond == 0 ? "ok" : join_text(worst.beyond, " of ", count, " differ"),
          join_text(position_of(worst.index, output.shape())),
          found.text(worst.index),
          expected.text(worst.index),
          rounded(worst.difference, 3),
          rounded(worst.allowed, 3)};
}

}  // namespace

int64_t compare(const NamedTensors& outputs, const NamedTensors& expected,
                const Tolerance& tolerance) {
  Table table = {{{"output", "result", "worst at", "found", "expected", "difference", "allowed"}},
                 3};
  int64_t differing = 0;
  for (const auto& [name, reference] : expected) {
    Row& row = table.rows.emplace_back(judge(outputs.at(name), reference, tolerance));
    differing += row[0] == "ok" ? 0 : 1;
    row.insert(row.begin(), name);
  }
  std::cout << aligned(table);
  return differing;
}

}  // namespace weft::cli
