#include "weft/ops/cpu/finishing.h"

namespace weft::internal {
namespace {

/// Asks for an operand in a layout that matches the result's, and gives its steps.
std::optional<Matrix> arrange_operand(Layout& operand, const Layout& result, int64_t channel_axis) {
  const int64_t channels = result.shape[channel_axis];
  const int64_t count = operand.shape.num_elements();
  if (count == result.shape.num_elements() && count > channels) {
    if (operand.shape != result.shape) return std::nullopt;
    operand = result;
    return Matrix{nullptr, channels, 1};
  }
  const int64_t from_end = normalize_axis(channel_axis, result.shape.rank()) - result.shape.rank();
  const bool is_per_channel = -from_end <= operand.shape.rank() && operand.shape[from_end] == count;
  if (count != 1 && !is_per_channel) return std::nullopt;
  operand = operand.as_row_major();
  return Matrix{nullptr, 0, count == channels ? 1 : 0};
}

}  // namespace

std::optional<Finishing> Finishing::prepare(KernelRequest& request, int64_t channel_axis) {
  using enum PostOp::Kind;
  Finishing prepared;
  Finish& finish = prepared.finish_;
  if (request.own_inputs() > 2) {
    request.inputs[2] = request.inputs[2].as_row_major();
    prepared.bias_ = 2;
  }
  for (const PostOp& op : request.epilogue) {
    const std::optional<Matrix> operand =
        op.is_binary()
            ? arrange_operand(request.inputs[op.operand], request.results[0], channel_axis)
            : Matrix();
    if (!operand) return std::nullopt;
    const bool is_in_registers = finish.num_steps == 0 && !finish.clamps();
    if (is_in_registers && op.kind == Add && operand->column_step == 1 && !prepared.residual_) {
      if (operand->row_step == 0 && !prepared.bias_) {
        prepared.bias_ = op.operand;
      } else {
        prepared.residual_ = op.operand;
        finish.residual = *operand;
      }
    } else if (is_in_registers && (op.kind == Relu || op.kind == Relu6)) {
      finish.low = 0;
      if (op.kind == Relu6) finish.high = 6;
    } else if (finish.num_steps < Finish::kMostSteps) {
      finish.steps[finish.num_steps++] = {op.kind, *operand};
      prepared.operands_.push_back(op.is_binary() ? op.operand : 0);
    } else {
      return std::nullopt;
    }
  }
  return prepared;
}

Finish Finishing::bind(const KernelArguments& arguments) const {
  Finish finish = finish_;
  if (bias_) finish.bias = arguments.input(*bias_);
  if (residual_) finish.residual.data = arguments.input(*residual_);
  for (size_t i = 0; i < operands_.size(); ++i) {
    if (PostOp{finish.steps[i].kind}.is_binary())
      finish.steps[i].operand.data = arguments.input(operands_[i]);
  }
  return finish;
}

}  // namespace weft::internal
