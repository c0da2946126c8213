// The twins of the convolutions and the matrix product, on oneDNN's bf16 primitives. Where oneDNN
// has no fast one, a twin declines, and its operands are widened for the f32 op.
#include "weft/ops/families/bf16.h"

#include <algorithm>
#include <array>

#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

struct Twin {
  std::string_view wide;
  std::string_view name;
  Kernel (*prepare)(KernelRequest&);
  bool takes_epilogue = false;
};

constexpr auto kTwins = std::to_array<Twin>({
    {"convolution", "convolution_bf16", onednn::prepare_bf16_convolution, true},
    {"convolution_backward_data", "convolution_backward_data_bf16",
     onednn::prepare_bf16_convolution_backward_data},
    {"convolution_backward_weights", "convolution_backward_weights_bf16",
     onednn::prepare_bf16_convolution_backward_weights},
    {"matmul", "matmul_bf16", onednn::prepare_bf16_matmul, true},
});

Op make_op(const Twin& twin) {
  Op op{.name = twin.name, .inputs = {2, 3}, .prepare = twin.prepare, .compiler_only = true};
  op.infer = [wide = twin.wide](Types inputs, const Attributes& attributes) {
    inputs[0].dtype = inputs[1].dtype = DType::F32;
    return find_op(wide).infer(inputs, attributes);
  };
  op.decompose = [wide = twin.wide](Values inputs, const Attributes& attributes) {
    for (size_t i = 0; i < 2; ++i) inputs[i] = cast(inputs[i], DType::F32);
    return emit_all(wide, inputs, attributes);
  };
  if (twin.takes_epilogue) op.takes_epilogue = onednn::fits_post_ops;
  return op;
}

}  // namespace

std::vector<Op> bf16_ops() {
  std::vector<Op> ops;
  std::ranges::transform(kTwins, std::back_inserter(ops), make_op);
  return ops;
}

const Op* find_bf16_twin(const Op& op) {
  const auto* twin = std::ranges::find(kTwins, op.name, &Twin::wide);
  return twin == kTwins.end() ? nullptr : &find_op(twin->name);
}

bool has_weight(const Op& op, const TensorType& second) {
  return op.name == "matmul" ? second.rank() == 2 : op.name != "convolution_backward_weights";
}

}  // namespace weft::internal
