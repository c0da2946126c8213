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

/// Has a converter outside the standard domain give 16-bit floats if that input has them.
inline Converter like_input(size_t input, const Converter& converter) {
  return [=](Call& call) {
    Values outputs = converter(call).values;
    for (Value& output : outputs) {
      if (output.dtype() == DType::F32) output = narrow(output, call.dtype(input));
    }
    return outputs;
  };
}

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
Operators quantized_layer_operators();
Operators quantized_block_operators();
Operators control_operators();
Operators sequence_operators();
Operators selection_operators();
Operators random_operators();
Operators fused_attention_operators();
Operators fused_layer_operators();
Operators classical_operators();
Operators tree_operators();
Operators support_vector_operators();

}  // namespace weft::internal
