// Carries out one request of test_numpy_arrays.py on the arrays "a" and "b".
#include <iterator>
#include <sstream>

#include "tests/conformance/driver.h"
#include "weft/core/algebra/array_algebra.h"
#include "weft/core/algebra/expression.h"
#include "weft/core/ndarray.h"
#include "weft/ops/array_matmul.h"

namespace weft::test {
namespace {

std::vector<int64_t> numbers_in(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<int64_t>(stream), {}};
}

/// From words such as "at -1", "slice 4 0 -2" or "seq 2 0".
Index parse_index(const std::string& text) {
  const std::string kind = text.substr(0, text.find(' '));
  const std::vector<int64_t> n = numbers_in(text.substr(kind.size()));
  if (kind == "at") return at(n.at(0));
  if (kind == "slice") return slice(n.at(0), n.at(1), n.at(2));
  if (kind == "from") return from(n.at(0), n.at(1));
  if (kind == "to") return to(n.at(0), n.at(1));
  if (kind == "step") return step(n.at(0));
  if (kind == "seq") return seq(n);
  return kind == "new_axis" ? new_axis() : ellipsis();
}

NamedTensors index(const NdArray<double>& a, const Arguments& words) {
  std::vector<Index> indices;
  for (const std::string& word : words) indices.push_back(parse_index(word));
  const NdArray<double> view = a.slice(indices);
  const Tensor read = view.clone();
  view *= -1;
  return {{"read", read}, {"written", a}};
}

NamedTensors casts(const Tensor& a, const Arguments& types) {
  NamedTensors results;
  for (const std::string& type : types) results.set(type, a.cast(parse_dtype(type)));
  return results;
}

template <typename T>
NamedTensors operators(const NdArray<T>& a, const NdArray<T>& b) {
  return {{"add", a + b},
          {"subtract", a - b},
          {"multiply", a * b},
          {"minimum", minimum(a, b)},
          {"maximum", maximum(a, b)},
          {"equal", equal(a, b)},
          {"not_equal", not_equal(a, b)},
          {"less", a < b},
          {"less_equal", a <= b},
          {"greater", a > b},
          {"greater_equal", a >= b},
          {"where", where(a < b, a, b)}};
}

template <typename T>
NamedTensors reductions(const NdArray<T>& a, const AxisVector& axes, bool keep) {
  return {{"sum", sum(a, axes, keep)},         {"mean", mean(a, axes, keep)},
          {"var", variance(a, axes, keep)},    {"min", min(a, axes, keep)},
          {"max", max(a, axes, keep)},         {"any", any(a, axes, keep)},
          {"all", all(a, axes, keep)},         {"argmin", argmin(a, axes[0], keep)},
          {"argmax", argmax(a, axes[0], keep)}};
}

template <typename T>
NamedTensors answer(const std::string& request, const Arguments& words,
                    const NamedTensors& arrays) {
  const auto a = wrap<T>(arrays.at("a"));
  if (request == "reduce")
    return reductions(a, AxisVector(numbers_in(words.at(0))), words.at(1) == "True");
  const auto b = wrap<T>(arrays.at("b"));
  if (request == "operators") return operators(a, b);
  if (request == "matmul") return {{"product", matmul(a, b)}};
  if (request == "join") {
    const int axis = std::stoi(words.at(0));
    return {{"concatenate", concatenate({a, b}, axis)}, {"stack", stack({a, b}, axis)}};
  }
  NamedTensors results;
  for (const std::string& formula : words) {
    results.set(std::to_string(results.size()),
                Expression(formula).evaluate(ArraysOf<T>(), {{"a", a}, {"b", b}}));
  }
  return results;
}

NamedTensors compute(const Arguments& arguments, const NamedTensors& arrays) {
  const std::string& request = arguments.at(0);
  const Arguments words(arguments.begin() + 1, arguments.end());
  const Tensor& a = arrays.at("a");
  if (request == "index") return index(wrap<double>(a), words);
  if (request == "cast") return casts(a, words);
  switch (a.dtype()) {
    case DType::U8:
      return answer<uint8_t>(request, words, arrays);
    case DType::I32:
      return answer<int32_t>(request, words, arrays);
    case DType::F16:
      return answer<Float16>(request, words, arrays);
    case DType::F32:
      return answer<float>(request, words, arrays);
    default:
      return answer<double>(request, words, arrays);
  }
}

}  // namespace
}  // namespace weft::test

int main(int count, char** words) { return weft::test::drive(count, words, weft::test::compute); }
