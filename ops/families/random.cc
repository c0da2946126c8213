// Random numbers. Each depends only on the step's key, the op's label and the element's position,
// so neither threads nor fusion can change it.
#include "weft/core/random.h"

#include "weft/core/system/threads.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// Inputs: the key, the sizes of the result, and optionally how many numbers to skip.
Types infer_uniform(const Types& inputs, const Attributes& attributes) {
  if (inputs[0] != TensorType{DType::U64}) throw InvalidArgument(inputs[0], " is not a key");
  if (inputs.size() > 2 && (inputs[2].dtype != DType::I64 || inputs[2].rank() != 0))
    throw InvalidArgument(inputs[2], " is not a count");
  attributes.text("label");
  return {{DType::F32, unpack_sizes(inputs[1])}};
}

Kernel prepare_uniform(KernelRequest& request) {
  return {"weft:random",
          [label = request.attributes->text("label"), skips = request.inputs.size() > 2,
           count = request.results[0].shape.num_elements()](const KernelArguments& arguments) {
            const Random random = Random::from_key(*arguments.input<uint64_t>(0)).fork(label);
            const uint64_t skipped = skips ? *arguments.input<int64_t>(2) : 0;
            parallel_for(count, 16384, [&](int64_t begin, int64_t end) {
              random.fill_uniform({arguments.result() + begin, arguments.result() + end}, 0, 1,
                                  skipped + begin);
            });
          }};
}

}  // namespace

std::vector<Op> random_ops() {
  return {{.name = "random_uniform",
           .inputs = {2, 3},
           .infer = infer_uniform,
           .prepare = prepare_uniform}};
}

}  // namespace weft::internal
