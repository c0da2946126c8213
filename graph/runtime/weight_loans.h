// WeightLoans: how a model holds each large weight once.
//
// The model's function does not keep such a weight, but borrows it from the graph when a kernel
// first asks for it. Once it is packed the graph lets go of its own, and unpacks it when asked.
#pragma once

#include <map>
#include <vector>

#include "weft/graph/runtime/held_tensor.h"
#include "weft/ops/ir/op.h"

namespace weft::internal {

class WeightLoans {
 public:
  /// By the address of the elements that a function was given.
  using Lenders = std::map<const void*, HeldTensor>;

  /// Defers the weights of convolutions and products that are a lender's elements, or several side
  /// by side. The bodies take them as inputs.
  Function borrow(const Function& function, const Lenders& lenders);

  /// The body of a "deferred" node, with constants in place of any inputs.
  Function fetch(const FunctionPointer& body) const;
  /// Tells the body's lenders that its result now lies in `bytes`.
  void release(const FunctionPointer& body, const Tensor& bytes, const Layout& layout) const;

 private:
  struct Loan {
    HeldTensor lender;
    /// How the body sees it.
    Layout view;
  };

  FunctionPointer take_as_inputs(Function body, const Lenders& lenders);

  std::map<FunctionPointer, std::vector<Loan>> loans_;
};

}  // namespace weft::internal
