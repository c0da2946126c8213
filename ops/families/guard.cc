// Guards, which stop a training step before it stores anything.
#include "weft/core/system/threads.h"
#include "weft/ops/cpu/loops/finite.h"
#include "weft/ops/ir/shape_rules.h"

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
                  throw GuardFailure(subjects[i]);
                }
              });
            }
          }};
}

/// Attributes: "low", "high", and the "noun" that the message calls an element.
Kernel prepare_require_within(KernelRequest& request) {
  request.require_row_major();
  const Attributes& attributes = *request.attributes;
  return {"weft:range", [shape = request.inputs[0].shape, low = attributes.real("low"),
                         high = attributes.real("high"),
                         noun = attributes.text("noun")](const KernelArguments& arguments) {
            const int64_t count = shape.num_elements();
            for (int64_t i = 0; i < count; ++i) {
              const float value = arguments.input(0)[i];
              if (value >= low && value <= high) continue;
              throw BadRow(i / (count / shape[0]), noun, ' ', value, " is outside ", low, "..",
                           high);
            }
          }};
}

Op guard(std::string_view name, Op::Arity arity, Kernel (*prepare)(KernelRequest&)) {
  const auto infer = [](const Types& inputs, const Attributes&) {
    require_f32(inputs);
    return Types{};
  };
  return {.name = name,
          .inputs = arity,
          .infer = infer,
          .prepare = prepare,
          .is_guard = true,
          .compiler_only = true};
}

}  // namespace

std::vector<Op> guard_ops() {
  return {guard("require_finite", {1, Op::kAny}, prepare_require_finite),
          guard("require_within", {1}, prepare_require_within)};
}

}  // namespace weft::internal
