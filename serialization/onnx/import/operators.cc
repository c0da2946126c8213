#include "weft/serialization/onnx/import/operators.h"

namespace weft::internal {

const Operators& operators() {
  static const Operators all = [] {
    Operators found;
    for (const auto family : {
             arithmetic_operators,
             activation_operators,
             reduction_operators,
             shape_operators,
             slicing_operators,
             indexing_operators,
             generator_operators,
             matmul_operators,
             attention_operators,
             convolution_operators,
             pooling_operators,
             normalization_operators,
             recurrent_operators,
             resize_operators,
             sampling_operators,
             signal_operators,
             quantization_operators,
             control_operators,
             sequence_operators,
             selection_operators,
             random_operators,
             fused_attention_operators,
             fused_layer_operators,
             classical_operators,
             tree_operators,
             support_vector_operators,
             quantized_layer_operators,
             quantized_block_operators,
         }) {
      found.merge(family());
    }
    return found;
  }();
  return all;
}

}  // namespace weft::internal
