#include "weft/tools/tasks/comparison.h"

#include <algorithm>
#include <cmath>

#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"
#include "weft/graph/names.h"
#include "weft/graph/wiring.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/io/file_kind.h"
#include "weft/tools/tasks/results/elements.h"

namespace weft::tasks {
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
text::Row judge(const Tensor& output, const Tensor& reference, const Tolerance& tolerance) {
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
          text::rounded(worst.difference, 3),
          text::rounded(worst.allowed, 3)};
}

}  // namespace

Reference read_reference(const ComputationGraph& model, const std::filesystem::path& path,
                         const std::vector<std::string>& outputs) {
  const NamedTensors arrays = internal::file_kind(path) == internal::FileKind::Npy
                                  ? NamedTensors{{"arr_0", load_npy(path)}}
                                  : load_npz(path);
  Reference reference = {.outputs =
                             outputs.empty() ? internal::names_of(model.outputs()) : outputs};
  if (arrays.size() == 1 && reference.outputs.size() == 1 && arrays.begin()->name == "arr_0") {
    reference.arrays.set(reference.outputs[0], arrays.begin()->tensor);
    return reference;
  }
  const auto tensors = internal::tensors_of(model);
  for (const auto& [name, tensor] : arrays) {
    const bool is_output = std::ranges::count(reference.outputs, name) > 0;
    if (!is_output && !outputs.empty()) continue;
    if (!tensors.contains(name)) {
      throw InvalidArgument(path, ": the model has no tensor '", name, "'; its outputs are ",
                            internal::describe_all(model.outputs()));
    }
    if (!is_output) reference.outputs.push_back(name);
    reference.arrays.set(name, tensor);
  }
  for (const std::string& name : reference.outputs) {
    if (reference.arrays.find(name) != nullptr) continue;
    const std::string lack = join_text(path, ": it has no array '", name, "'");
    if (reference.arrays.empty() || !outputs.empty()) throw InvalidArgument(lack);
    reference.notes.push_back(lack + ", so that output is not compared");
  }
  return reference;
}

Comparison compare(const NamedTensors& outputs, const NamedTensors& expected,
                   const Tolerance& tolerance) {
  text::Table table = {
      {{"output", "result", "worst at", "found", "expected", "difference", "allowed"}}, 3};
  Comparison comparison;
  for (const auto& [name, reference] : expected) {
    text::Row& row = table.rows.emplace_back(judge(outputs.at(name), reference, tolerance));
    if (row[0] != "ok") comparison.differing.push_back(name);
    row.insert(row.begin(), name);
  }
  comparison.table = text::aligned(table);
  return comparison;
}

}  // namespace weft::tasks
