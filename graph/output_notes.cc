#include "weft/graph/output_notes.h"

#include <algorithm>

namespace weft::internal {
namespace {

std::string loss_key(const std::string& output) { return "weft.loss." + output; }
std::string axis_key(const std::string& output) { return "weft.feature_axis." + output; }

const TensorType& type_of(const ComputationGraph& graph, const std::string& output) {
  const auto found = std::ranges::find(graph.outputs(), output, &NamedType::name);
  if (found == graph.outputs().end()) throw InvalidArgument("there is no output '", output, "'");
  return found->type;
}

int parse_axis(const std::string& text, const std::string& output, const TensorType& type) {
  for (int axis = 1; axis < type.rank(); ++axis) {
    if (text == join_text(axis)) return axis;
  }
  throw InvalidArgument("the property '", axis_key(output), "' is '", text, "', but the output is ",
                        type);
}

}  // namespace

OutputNotes notes_on(const ComputationGraph& graph, const std::string& output) {
  const TensorType& type = type_of(graph, output);
  const auto& properties = graph.metadata().properties;
  OutputNotes notes;
  if (const auto loss = properties.find(loss_key(output)); loss != properties.end())
    notes.loss = loss->second;
  if (const auto axis = properties.find(axis_key(output)); axis != properties.end())
    notes.feature_axis = parse_axis(axis->second, output, type);
  return notes;
}

void set_notes(Metadata& metadata, const std::string& output, const OutputNotes& notes) {
  auto& properties = metadata.properties;
  properties.erase(loss_key(output));
  properties.erase(axis_key(output));
  if (!notes.loss.empty()) properties[loss_key(output)] = notes.loss;
  if (notes.feature_axis) properties[axis_key(output)] = join_text(*notes.feature_axis);
}

AxisVector usual_order(int rank, int axis) {
  const int place = rank >= 4 ? 1 : rank - 1;
  AxisVector order;
  for (int position = 0, other = 0; position < rank; ++position) {
    if (other == axis) ++other;
    order.push_back(position == place ? axis : other++);
  }
  return order;
}

UsualLayout::UsualLayout(const ComputationGraph& graph, const std::string& output) {
  if (const std::optional<int> axis = notes_on(graph, output).feature_axis)
    order_ = usual_order(type_of(graph, output).rank(), *axis);
}

Tensor UsualLayout::operator()(const Tensor& tensor) const {
  if (order_.empty() || tensor.rank() != std::ssize(order_)) return tensor;
  return tensor.transpose(order_).contiguous();
}

Value UsualLayout::operator()(Value value) const {
  if (order_.empty() || value.rank() != std::ssize(order_)) return value;
  return transpose(value, {order_.begin(), order_.end()});
}

}  // namespace weft::internal
