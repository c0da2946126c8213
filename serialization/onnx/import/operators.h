// The ONNX operators that weft imports. Each has a converter, which emits the ops that mean the
// same.
//
// A converter must work on sizes that are not numbers yet. It must read or `ignore` every
// attribute.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "weft/serialization/onnx/import/call.h"

namespace weft::internal {

/// Those past the last that is wanted may be left out.
struct Outputs {
  Outputs(Value only) : values{only} {}
  Outputs(Values all) : values(std::move(all)) {}

  Values values;
};

using Converter = std::function<Outputs(Call&)>;
using Operators = std::map<std::string, Converter>;

const Operators& operators();

/// The converter of an operator that ONNX defines by simpler ones.
inline Outputs by_definition(Call& call) { return call.expand(); }

// The families, one per file. A new one is added to the list in operators.cc.
Operators arithmetic_operators();
Operators activation_operators();
Operators reduction_operators();
Operators shape_operators();
Operators slicing_operators();
Operators indexing_operators();
Operators generator_operators();
Operators matmul_operators();
Operators attention_operators();
Operators convolution_operators();
Operators pooling_operators();
Operators normalization_operators();
Operators recurrent_operators();
Operators resize_operators();
Operators sampling_operators();
Operators signal_operators();
Operators quantization_operators();

}  // namespace weft::internal
