// The parts of a "scan" node.
#pragma once

#include "weft/ops/ir/function_builder.h"

namespace weft::internal {

struct ScanForm {
  /// Throws InvalidArgument if the attributes do not suit so many inputs.
  ScanForm(const Attributes& attributes, size_t num_inputs);

  /// Emits one step, and returns the states and then the outputs.
  Values step(FunctionBuilder& builder, const Values& arguments) const;

  const Function& body;
  size_t sequences = 0;
  size_t states = 0;
  size_t outputs = 0;
};

}  // namespace weft::internal
