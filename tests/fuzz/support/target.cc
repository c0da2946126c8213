#include "tests/fuzz/support/target.h"

#include <stdexcept>

#include <sys/mman.h>
#include <unistd.h>

#include "weft/graph/runtime/model.h"
#include "weft/serialization/onnx/onnx.h"

namespace weft::fuzz {
namespace {

/// A valid model may ask for any amount of work. Those that ask for more than this are not run.
constexpr int64_t kMostBytes = 1 << 20;

NamedTensors small_inputs(const ComputationGraph& graph) {
  NamedTensors inputs;
  for (auto [name, type] : graph.inputs()) {
    for (Size& size : type.sizes) size = size.is_number() ? size : Size(2);
    if (type.shape().num_elements() > kMostBytes / 8) throw InvalidArgument("too large to run");
    inputs.set(name, Tensor::full(type.dtype, type.shape(), 1));
  }
  return inputs;
}

}  // namespace

std::filesystem::path as_file(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 ||
      pwrite(descriptor, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    throw std::runtime_error("cannot write the input");
  return join_text("/proc/self/fd/", descriptor);
}

void touch(const Tensor& tensor) { std::ignore = tensor.clone(); }

void exercise(const ComputationGraph& graph) {
  std::ignore = graph.summary();
  const NamedTensors inputs = small_inputs(graph);
  const Model model(graph, {.compile = {.max_memory = kMostBytes, .max_rounds = 100}});
  attempt([&] {
    for (const auto& [name, output] : model.run(inputs)) touch(output);
  });
  attempt([&] { lift_batch(graph); });
  save_onnx(graph, join_text("exported-", getpid(), ".onnx"));
}

}  // namespace weft::fuzz
