// What the passes are built from: emitting a function anew, and lifting nodes out of one.
#include <unordered_map>

#include "weft/graph/compiler/passes.h"

namespace weft::internal {

Function rewrite(const Function& function, const NodeRewrite& nodes, const InputRewrite& inputs) {
  FunctionBuilder builder;
  Values arguments;
  for (const Port& port : function.inputs) {
    const TensorType& type = function.type(port.value);
    const InputBinding binding = inputs ? inputs(port, type) : type;
    const Tensor* constant = std::get_if<Tensor>(&binding);
    arguments.push_back(constant
                            ? builder.constant(*constant)
                            : builder.input(port.role, port.name, std::get<TensorType>(binding)));
  }
  const Values outputs = builder.call(function, arguments, [&](const Node& node, const Values& in) {
    builder.set_origin(node.origin);
    return with_context([&] { return node.origin; },
                        [&] {
                          return nodes ? nodes(builder, node, in)
                                       : builder.emit(*node.op, in, node.attributes);
                        });
  });
  for (size_t i = 0; i < outputs.size(); ++i) {
    builder.output(function.outputs[i].role, function.outputs[i].name, outputs[i]);
  }
  return builder.finish();
}

Values splice(FunctionBuilder& builder, const Function& function, const Values& arguments) {
  return builder.call(function, arguments, [&](const Node& node, const Values& inputs) {
    builder.set_origin(node.origin);
    return builder.emit(*node.op, inputs, node.attributes);
  });
}

Node outline(const Function& function, std::string_view op, std::span<const size_t> nodes,
             const std::vector<ValueId>& results, bool merge_inputs) {
  Node fused{.op = &find_op(op), .results = results, .origin = function.nodes[nodes[0]].origin};
  FunctionBuilder body;
  std::unordered_map<ValueId, Value> inside;
  const auto enter = [&](ValueId value) {
    if (const auto known = inside.find(value); known != inside.end()) return known->second;
    fused.inputs.push_back(value);
    const Value port = body.input(Role::Data, join_text(fused.inputs.size()), function.type(value));
    if (merge_inputs) inside.emplace(value, port);
    return port;
  };
  for (const size_t index : nodes) {
    const Node& node = function.nodes[index];
    Values inputs;
    for (const ValueId input : node.inputs) inputs.push_back(enter(input));
    const Values made = body.emit(*node.op, inputs, node.attributes);
    for (size_t i = 0; i < made.size(); ++i) inside.emplace(node.results[i], made[i]);
  }
  for (size_t i = 0; i < results.size(); ++i)
    body.output(Role::Data, join_text(i), inside.at(results[i]));
  fused.attributes.set("body", std::make_shared<const Function>(body.finish()));
  return fused;
}

}  // namespace weft::internal
