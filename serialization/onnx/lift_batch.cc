// The graph is lowered twice, as it was and with an open batch. An axis that has a number only in
// the first holds the batch. Where a node's constants disagree with that, they are replaced.
#include <algorithm>

#include "weft/graph/editing/batch_trial.h"
#include "weft/graph/lowering.h"
#include "weft/graph/vertices/op_vertex.h"
#include "weft/serialization/onnx/import/record.h"
#include "weft/serialization/onnx/onnx.h"

namespace weft {
namespace internal {
namespace {

using Kind = Operand::Kind;
using Integers = std::vector<int64_t>;

/// The first opset with Range.
constexpr int kLeastOpset = 11;

GraphData with_open_batch(GraphData graph) {
  for (NamedType& input : graph.inputs) {
    if (input.type.rank() > 0 && input.type[0] == 1) input.type.sizes[0] = "batch";
  }
  graph.nodes.clear();
  return graph;
}

/// Which axis of `result` takes the batch in a reshape of `source`, at a batch of 1.
std::optional<int> follow_batch(const Sizes& source, int batch_axis, const Sizes& result) {
  int64_t outer = 1;
  for (const Size& size : std::span(source).first(batch_axis)) {
    if (!size.is_number()) return std::nullopt;
    outer *= size.number();
  }
  // An axis of 1 within the reach of the batch's is its own. Otherwise it shares one.
  const int64_t reach = outer * source[batch_axis].number();
  std::optional<int> shared;
  int64_t passed = 1;
  for (int axis = 0; axis < std::ssize(result) && passed <= reach; ++axis) {
    if (result[axis] == 1 && passed >= outer) return axis;
    // Between two axes it goes with the later, as with heads, unless that holds the features.
    const bool is_before_features = shared && passed == outer && axis + 1 == std::ssize(result);
    if (passed <= outer && !is_before_features) shared = axis;
    if (!result[axis].is_number()) break;
    passed *= result[axis].number();
  }
  return shared;
}

class Lifter {
 public:
  explicit Lifter(const GraphData& graph)
      : original_(graph),
        lifted_(with_open_batch(graph)),
        before_(graph, {}),
        after_(lifted_, {}) {}

  ComputationGraph run() {
    for (const GraphNode& node : original_.nodes) {
      before_.add(node);
      std::optional<Operation> operation = operation_of(node);
      if (!operation ||
          (!adjust(*operation) && as_imported(node.vertex)->accepts(inputs_of(*operation)))) {
        lifted_.nodes.push_back(after_.add(node));
        continue;
      }
      GraphNode& added = add(*operation);
      added.frozen = node.frozen;
      added.exceptions = node.exceptions;
      added.statistics_held = node.statistics_held;
    }
    for (NamedType& output : lifted_.outputs) {
      std::ranges::replace(output.type.sizes, Size(1), Size("batch"));
    }
    return assemble(std::move(lifted_));
  }

 private:
  std::optional<int> batch_axis(const Operand& operand) const {
    if (operand.kind != Kind::Data) return std::nullopt;
    const TensorType& was = before_.value(operand.name).type();
    const TensorType& is = after_.value(operand.name).type();
    for (int axis = 0; axis < std::min(was.rank(), is.rank()); ++axis) {
      if (was[axis].is_number() && !is[axis].is_number()) return axis;
    }
    return std::nullopt;
  }

  TensorType type_of(const Operand& operand) const {
    if (operand.kind == Kind::Absent) throw InvalidArgument("a node lacks an input that it needs");
    if (operand.kind == Kind::Data) return after_.value(operand.name).type();
    return constant_type(operand.kind == Kind::Constant
                             ? operand.tensor
                             : lifted_.weights.at(operand.name).floats());
  }

  Values inputs_of(const Operation& operation) const {
    Values inputs;
    for (const Operand& operand : operation.inputs) {
      if (operand.kind == Kind::Data) inputs.push_back(after_.value(operand.name));
    }
    return inputs;
  }

  GraphNode& add(Operation operation) {
    for (Operand& operand : operation.inputs) {
      if (operand.kind == Kind::Parameter || operand.kind == Kind::State)
        operand.tensor = lifted_.weights.at(operand.name).floats();
    }
    return lifted_.nodes.emplace_back(
        after_.add(with_context([&] { return operation.outputs[0]; },
                                [&] { return record_node(operation, inputs_of(operation)); })));
  }

  std::string fresh_name() { return join_text(stem_, "/batch_", names_made_++); }
  Operand constant(const Tensor& tensor) {
    return {Kind::Constant, fresh_name(), tensor, tensor.dtype()};
  }
  Operand constant(const Integers& numbers) {
    return constant(Tensor::of({std::ssize(numbers)}, numbers));
  }

  Operand insert(std::string type, std::vector<Operand> inputs) {
    return {Kind::Data, add({.type = std::move(type),
                             .opset = opset_,
                             .inputs = std::move(inputs),
                             .outputs = {fresh_name()}})
                            .name};
  }

  /// `list`, with the size of the axis `from` of `tensor` in place `to`.
  Operand with_size(const Operand& list, int to, const Operand& tensor, int from) {
    return with_element(list, to,
                        insert("Gather", {insert("Shape", {tensor}), constant(Integers{from})}));
  }

  Operand with_element(const Operand& list, int place, const Operand& element) {
    std::vector<bool> chosen(type_of(list)[0].number());
    chosen[normalize_axis(place, static_cast<int>(chosen.size()))] = true;
    return insert("Where", {constant(Tensor::of({std::ssize(chosen)}, chosen)), element, list});
  }

  /// Repeats an operand of size 1 on `axis` for each row of `batched`.
  bool repeat(Operand& operand, int axis, const Operand& batched) {
    if (operand.kind == Kind::Absent || axis >= type_of(operand).rank() ||
        type_of(operand)[axis] != 1)
      return false;
    const Operand ones = constant(Integers(type_of(operand).rank(), 1));
    operand = insert("Expand", {operand, with_size(ones, axis, batched, *batch_axis(batched))});
    return true;
  }

  /// `mask[rows, columns]` had its one row written into the indices. Each row now gets its own.
  bool index_each_row(Operation& operation) {
    const Operand& table = operation.inputs[0];
    Operand& indices = operation.inputs[1];
    const TensorType type = type_of(indices);
    const bool has_tuples = operation.type == "GatherND";
    const std::string_view setting = has_tuples ? "batch_dims" : "axis";
    if (batch_axis(indices) || type.dtype != DType::I64 || type.rank() < 2 || type[0] != 1 ||
        (has_tuples && type[-1] == 0) ||
        (operation.attributes.contains(setting) && operation.attributes.integer(setting) != 0)) {
      return false;
    }
    const Operand rows =
        insert("Gather", {insert("Shape", {table}), constant(Tensor::scalar<int64_t>(0))});
    const int64_t per_example = before_.value(table.name).type()[0].number();
    Integers column(type.rank(), 1);
    column[0] = -1;
    Operand starts = insert("Range", {constant(Tensor::scalar<int64_t>(0)), rows,
                                      constant(Tensor::scalar(per_example))});
    starts = insert("Reshape", {starts, constant(column)});
    if (has_tuples) {
      Integers first(type[-1].number(), 0);
      first[0] = 1;
      starts = insert("Mul", {starts, constant(first)});
    }
    indices = insert("Add", {indices, starts});
    return true;
  }

  /// Returns whether it changed anything.
  bool adjust(Operation& operation) {
    stem_ = operation.outputs[0];
    opset_ = std::max(operation.opset, kLeastOpset);
    std::vector<Operand>& inputs = operation.inputs;
    const auto found = std::ranges::find_if(
        inputs, [&](const Operand& input) { return batch_axis(input).has_value(); });
    if (found == inputs.end()) return false;
    const Operand& batched = *found;
    const int axis = *batch_axis(batched);
    bool changed = false;
    if (operation.type == "Concat" &&
        normalize_axis(operation.attributes.integer("axis"), type_of(batched).rank()) != axis) {
      for (Operand& part : inputs) changed |= repeat(part, axis, batched);
    }
    // A .weft file may describe a node that has too few inputs.
    if (found != inputs.begin() || inputs.size() < 2) return changed;
    if (axis == 0 && (operation.type == "Gather" || operation.type == "GatherND"))
      return index_each_row(operation);
    if (operation.type == "LSTM" || operation.type == "GRU" || operation.type == "RNN") {
      for (size_t i = 4; i < std::min<size_t>(inputs.size(), 7); ++i)
        changed |= repeat(inputs[i], i == 4 ? 0 : axis, batched);
    }
    // An Expand keeps an axis for which it is given 1.
    if (operation.type == "Expand" && before_.value(batched.name).type()[axis] != 1) {
      const int64_t place = type_of(inputs[1])[0].number() - type_of(batched).rank() + axis;
      changed = place >= 0;
      if (changed)
        inputs[1] = with_element(inputs[1], static_cast<int>(place), constant(Integers{1}));
    }
    if (operation.type == "Resize" && inputs.size() > 3 && inputs[3].kind != Kind::Absent &&
        type_of(inputs[3])[0] == type_of(batched).rank()) {
      inputs[3] = with_size(inputs[3], axis, batched, axis);
      changed = true;
    }
    return changed || (operation.type == "Reshape" && adjust_reshape(operation, axis));
  }

  bool adjust_reshape(Operation& operation, int from) {
    Operand& target = operation.inputs[1];
    const Sizes& result = before_.value(operation.outputs[0]).type().sizes;
    const std::optional<int> to =
        follow_batch(before_.value(operation.inputs[0].name).type().sizes, from, result);
    const std::optional<Sizes> given = type_of(target).contents;
    if (!to || !given || given->size() != result.size() || !(*given)[*to].is_number() ||
        (*given)[*to].number() <= 0)
      return false;

    const auto is_rest = [](const Size& size) { return size == -1; };
    const bool is_fixed = std::ranges::all_of(result, &Size::is_number);
    if (is_fixed) {
      Integers sizes(result.size());
      std::ranges::transform(result, sizes.begin(), &Size::number);
      sizes[*to] = -1;
      target = constant(sizes);
    } else if (result[*to] == 1 && std::ranges::any_of(*given, is_rest)) {
      target = with_size(target, *to, operation.inputs[0], from);
    } else {
      target = with_element(target, *to, constant(Integers{-1}));
    }
    return true;
  }

  const GraphData& original_;
  GraphData lifted_;
  Lowering before_;
  Lowering after_;
  /// Of the node being adjusted.
  std::string stem_;
  int opset_ = 0;
  int64_t names_made_ = 0;
};

}  // namespace
}  // namespace internal

ComputationGraph lift_batch(const ComputationGraph& graph) {
  const auto is_single = [](const NamedType& input) {
    return input.type.rank() > 0 && input.type[0] == 1;
  };
  if (std::ranges::none_of(graph.inputs(), is_single)) return graph;
  try {
    ComputationGraph lifted = internal::Lifter(graph.data()).run();
    // A side of 64 survives the five halvings of a picture classifier.
    internal::require_same_rows(Model(graph), Model(lifted), "batch", 64);
    return lifted;
  } catch (const InvalidArgument& error) {
    throw Unsupported("the batch size of 1 cannot be lifted: ", error.what());
  }
}

}  // namespace weft
