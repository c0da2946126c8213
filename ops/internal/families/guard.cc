// The guard that stops a training step before it stores anything that is not finite.
#include "weft/core/threads.h"
#include "weft/ops/internal/loops/finite.h"
#include "weft/ops/internal/shape_rules.h"

namespace weft::internal {
namespace {

/// The attribute "subjects" describes each input, for the message.
Kernel prepare_require_finite(KernelRequest& request) {
  std::vector<int64_t> counts;
  for (Layout& input : request.inputs) {
    if (!input.is_dense()) input = input.as_row_major();
    counts.push_back(input.shape.num_elements());
  }
  const auto subjects = request.attributes->get<std::vector<std::string>>("subjects");
  return {"weft:finite", [counts, subjects](const KernelArguments& arguments) {
            for (size_t i = 0; i < counts.size(); ++i) {
              parallel_for(counts[i], 32768, [&](int64_t begin, int64_t end) {
                if (!all_finite(arguments.input(i) + begin, end - begin)) {
                  throw GuardFailure(subjects[i], " is NaN or infinite");
                }
              });
            }
          }};
}

}  // namespace

std::vector<Op> guard_ops() {
  return {{
      .name = "require_finite",
      .inputs = {1, Op::kAny},
      .infer =
          [](const Types& inputs, const Attributes&) {
            require_f32(inputs);
            return Types{};
          },
      .prepare = prepare_require_finite,
      .is_guard = true,
      .compiler_only = true,
  }};
}

}  // namespace weft::internal
