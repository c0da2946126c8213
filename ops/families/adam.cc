// Adam's update in one pass over memory. As a chain of element-wise ops it would be a third of a
// small network's step, since their waits for memory and for square roots could not overlap.
//
// Inputs: three scalars (the share of the weight that is kept, the rate, and the factor on the root
// of the second moment), the gradient, the weight, both moments and, for AMSGrad, the second's
// peak. Results: the next values of the weight and of those after it.
#include "weft/ops/cpu/loops/adam.h"

#include "weft/core/system/threads.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

constexpr size_t kAdamWeight = 4;

Types infer_adam(const Types& inputs, const Attributes&) {
  require_f32(inputs);
  return Types(inputs.size() - kAdamWeight, like(inputs[kAdamWeight]));
}

Kernel prepare_adam(KernelRequest& request) {
  request.require_row_major();
  for (size_t i = 0; i < request.results.size(); ++i)
    request.in_place.push_back({i, kAdamWeight + i});
  const double beta1 = request.attributes->real("beta1");
  const double beta2 = request.attributes->real("beta2");
  const AdamStep fixed{.beta1 = static_cast<float>(beta1),
                       .beta2 = static_cast<float>(beta2),
                       .share1 = static_cast<float>(1 - beta1),
                       .share2 = static_cast<float>(1 - beta2),
                       .epsilon = static_cast<float>(request.attributes->real("epsilon"))};
  return {"weft:adam", [fixed, count = request.results[0].shape.num_elements()](
                           const KernelArguments& arguments) {
            AdamStep step = fixed;
            step.kept = *arguments.input(0);
            step.rate = *arguments.input(1);
            step.correction = *arguments.input(2);
            step.gradient = arguments.input(3);
            for (size_t i = 0; i < arguments.results.size(); ++i) {
              step.before[i] = arguments.input(kAdamWeight + i);
              step.after[i] = arguments.result(i);
            }
            parallel_for(count, 8192,
                         [&](int64_t begin, int64_t end) { take_adam_step(step, begin, end); });
          }};
}

}  // namespace

std::vector<Op> adam_ops() {
  return {{.name = "adam",
           .inputs = {7, 8},
           .infer = infer_adam,
           .prepare = prepare_adam,
           .compiler_only = true}};
}

}  // namespace weft::internal
