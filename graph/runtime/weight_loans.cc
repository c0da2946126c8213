#include "weft/graph/runtime/weight_loans.h"

#include <algorithm>
#include <numeric>

#include "weft/graph/compiler/passes.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// Null unless `constant` is all of a lender's elements, in any order of the axes, and large.
const HeldTensor* find_lender(const Tensor* constant, const WeightLoans::Lenders& lenders) {
  constexpr int64_t kLeastElements = 4096;
  if (!constant || constant->num_elements() < kLeastElements) return nullptr;
  const auto found = lenders.find(constant->data());
  return found != lenders.end() && found->second.num_elements() == constant->num_elements() &&
                 Layout::of(*constant).is_dense()
             ? &found->second
             : nullptr;
}

bool only_concatenates(const Function& body) {
  return body.nodes.size() == 1 && body.nodes[0].op->name == "concatenate";
}

Tensor seen_as(const Tensor& memory, const Layout& layout) {
  return Tensor::view(layout.dtype, layout.shape, layout.strides, const_cast<void*>(memory.data()),
                      memory.owner());
}

}  // namespace

Function WeightLoans::borrow(const Function& function, const Lenders& lenders) {
  const std::vector<int> reads = count_reads(function);
  return prune(rewrite(function, [&](FunctionBuilder& builder, const Node& node, Values inputs) {
    const auto emit_deferred = [&](Function body) {
      return builder.emit(find_op("deferred"), {},
                          {{"body", take_as_inputs(std::move(body), lenders)}});
    };
    if (node.op->name == "deferred") {
      const Function& body = *node.attributes.get<FunctionPointer>("body");
      const auto is_lent = [&](ValueId part) {
        return find_lender(body.values[part].constant.get(), lenders) != nullptr;
      };
      if (only_concatenates(body) && std::ranges::all_of(body.nodes[0].inputs, is_lent))
        return emit_deferred(body);
    } else if (node.op->channel_axes && reads[node.inputs[1]] == 1 &&
               find_lender(function.values[node.inputs[1]].constant.get(), lenders) != nullptr &&
               node.op->channel_axes({inputs[0].type(), inputs[1].type()}, node.attributes)) {
      FunctionBuilder body;
      body.output(Role::Data, "0", body.constant(*constant_of(inputs[1])));
      inputs[1] = emit_deferred(body.finish())[0];
    }
    return builder.emit(*node.op, inputs, node.attributes);
  }));
}

FunctionPointer WeightLoans::take_as_inputs(Function body, const Lenders& lenders) {
  std::vector<Loan> loans;
  for (const ValueId part :
       body.nodes.empty() ? std::vector{body.outputs[0].value} : body.nodes[0].inputs) {
    const Tensor* constant = body.values[part].constant.get();
    loans.push_back({*find_lender(constant, lenders), Layout::of(*constant)});
    body.inputs.push_back({Role::Parameter, join_text(loans.size()), part});
  }
  for (const Port& input : body.inputs) body.values[input.value].constant.reset();
  return loans_.emplace(std::make_shared<const Function>(std::move(body)), std::move(loans))
      .first->first;
}

Function WeightLoans::fetch(const FunctionPointer& body) const {
  Function whole = *body;
  for (size_t i = 0; i < whole.inputs.size(); ++i) {
    const Loan& loan = loans_.at(body)[i];
    whole.values[whole.inputs[i].value].constant =
        std::make_shared<const Tensor>(seen_as(loan.lender.get(), loan.view));
  }
  whole.inputs.clear();
  return whole;
}

void WeightLoans::release(const FunctionPointer& body, const Tensor& bytes,
                          const Layout& layout) const {
  if (body->inputs.empty() || (layout.packing && !layout.packing->unpack)) return;
  // The parts lie side by side along the first axis of this order.
  AxisVector order = AxisVector::filled(layout.shape.rank(), 0);
  std::iota(order.begin(), order.end(), 0);
  if (only_concatenates(*body))
    std::swap(order[0], order[axis_attribute(body->nodes[0].attributes, layout.shape.rank())]);
  for (int64_t end = 0; const auto& [lender, view] : loans_.at(body)) {
    const int64_t begin = std::exchange(end, end + view.shape[order[0]]);
    lender.release([=, view = view, shape = lender.shape()] {
      const Tensor all = layout.packing
                             ? layout.packing->unpack(static_cast<const float*>(bytes.data()))
                             : seen_as(bytes, layout);
      const Tensor weight = Tensor::uninitialized(view.dtype, shape);
      seen_as(weight, view).transpose(order).copy_from(all.transpose(order).rows(begin, end));
      return weight;
    });
  }
}

}  // namespace weft::internal
