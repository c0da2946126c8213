// weft's side of arrays.py. Every call allocates its result, as NumPy's does.
#include "bench/harness/serve.h"
#include "weft/core/ndarray.h"

namespace {

using namespace weft;

template <typename Result>
Tensor as_tensor(const Result& result) {
  if constexpr (AnyArray<Result>) {
    return result;
  } else {
    return Tensor::scalar(result);
  }
}

/// `work` takes the arrays "a" and "b", which hold floats or doubles.
template <typename Work>
bench::Prepare timed(Work work) {
  const auto prepare = [work]<typename T>(const NamedTensors& inputs) -> bench::Contender {
    const auto a = wrap<T>(inputs.at("a"));
    const auto b = wrap<T>(inputs.at("b"));
    return {[=] { work(a, b); }, {{"result", as_tensor(work(a, b))}}};
  };
  return [prepare](const NamedTensors& inputs) {
    if (inputs.at("a").dtype() == DType::F32) return prepare.template operator()<float>(inputs);
    return prepare.template operator()<double>(inputs);
  };
}

}  // namespace

int main() {
  return bench::serve({
      {"add", timed([](auto& a, auto& b) { return a + b; })},
      {"add-row", timed([](auto& a, auto& b) { return a + b; })},
      {"add-column", timed([](auto& a, auto& b) { return a + b; })},
      {"transpose", timed([](auto& a, auto&) { return a.transpose().clone(); })},
      {"exp", timed([](auto& a, auto&) { return exp(a); })},
      {"sum-0", timed([](auto& a, auto&) { return sum(a, 0); })},
      {"sum-1", timed([](auto& a, auto&) { return sum(a, 1); })},
      {"argmax", timed([](auto& a, auto&) { return argmax(a); })},
      {"argmax-1", timed([](auto& a, auto&) { return argmax(a, 1); })},
      {"view", timed([](auto& a, auto&) { return a.slice(even(), flip()); })},
  });
}
