#include "weft/ops/families/element_wise.h"

#include <algorithm>
#include <array>

#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

Kernel prepare_single_loop(KernelRequest& request, BlockFunction function) {
  arrange_for_loop(request);
  const Layout& result = request.results[0];
  std::vector<LoopNest::Operand> operands = {{result.dtype, result.strides}};
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    const Layout& input = request.inputs[i];
    operands.push_back({input.dtype, input.broadcast_to(result.shape).strides});
    request.in_place.push_back({.result = 0, .input = i});
  }
  return {"weft:loop",
          [nest = LoopNest(result.shape, operands), function](const KernelArguments& arguments) {
            std::array<void*, kMaxOperands> data = {arguments.results[0]};
            std::ranges::copy(arguments.inputs, data.begin() + 1);
            nest.run(function, std::span(data).first(arguments.inputs.size() + 1));
          }};
}

}  // namespace

void arrange_for_loop(KernelRequest& request) {
  const Shape shape = request.results[0].shape;
  const auto is_large = [&](const Layout& input) {
    return input.shape == shape && !input.is_broadcast();
  };
  // Channels-last wins a disagreement, since the next convolution will want it back. Otherwise the
  // majority does, so that an updater leaves its weight and moments as they lie.
  std::vector<AxisVector> orders;
  for (const Layout& input : request.inputs) {
    if (is_large(input)) orders.push_back(input.order());
  }
  if (orders.empty()) return;
  const AxisVector order = std::ranges::max(orders, {}, [&](const AxisVector& each) {
    const bool is_channels_last =
        shape.rank() >= 4 && each == request.results[0].channels_last().order();
    return std::pair(is_channels_last, std::ranges::count(orders, each));
  });
  for (Layout& result : request.results) result = Layout::ordered(result.dtype, shape, order);
  for (Layout& input : request.inputs) {
    if (is_large(input) && input.order() != order)
      input = Layout::ordered(input.dtype, shape, order);
  }
}

Op element_wise(Op op, std::function<DType(const Types&, const Attributes&)> result_type) {
  op.infer = [loop = op.loop, result_type = std::move(result_type)](const Types& inputs,
                                                                    const Attributes& attributes) {
    TensorType result{result_type(inputs, attributes)};
    if (loop(inputs, result.dtype) == nullptr) {
      throw InvalidArgument("it is not defined on ", inputs.back());
    }
    for (const TensorType& input : inputs)
      result.sizes = broadcast_sizes(result.sizes, input.sizes);
    return Types{result};
  };
  op.prepare = [loop = op.loop](KernelRequest& request) {
    Types inputs;
    for (const Layout& input : request.inputs) inputs.push_back({input.dtype});
    return prepare_single_loop(request, loop(inputs, request.results[0].dtype));
  };
  return op;
}

}  // namespace weft::internal
