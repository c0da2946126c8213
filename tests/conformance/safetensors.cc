// Loads the safetensors file of the first argument, saves it as the second, and returns it in f64.
#include "weft/serialization/data/safetensors.h"

#include "tests/conformance/driver.h"

namespace weft::test {
namespace {

NamedTensors compute(const Arguments& arguments, const NamedTensors&) {
  const NamedTensors tensors = load_safetensors(arguments.at(0));
  save_safetensors(tensors, arguments.at(1), {{"format", "pt"}});
  NamedTensors numbers;
  for (const auto& [name, tensor] : tensors) numbers.set(name, tensor.cast(DType::F64));
  return numbers;
}

}  // namespace
}  // namespace weft::test

int main(int count, char** words) { return weft::test::drive(count, words, weft::test::compute); }
